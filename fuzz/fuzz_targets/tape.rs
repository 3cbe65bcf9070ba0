//! Tapes: resaving changes nothing, a refusal names its line, and memory is bounded.
#![no_main]

use blitz_fuzz::within;
use blitz_transport_mock::{pb, tape::Tape};

fn read(bytes: &[u8]) -> Result<String, String> {
    let tape = Tape::parse(bytes).map_err(|error| error.to_string())?;
    Ok(format!("{tape:?} {:?}", tape.requests::<pb::ApproveRequest>()))
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let parsed = within((64 << 10) + 512 * data.len(), || Tape::parse(data).map(drop));
    match parsed {
        Err(error) => assert!(error.message().starts_with("line "), "{error}"),
        Ok(()) => {
            let crlf = data.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
            let bare = data.strip_prefix("\u{feff}".as_bytes()).unwrap_or(data);
            for resaved in [
                crlf,
                ["\u{feff}".as_bytes(), bare, b"\n\n"].concat(),
                data.trim_ascii_end().to_vec(),
            ] {
                assert_eq!(read(&resaved), read(data));
            }
        }
    }
});
