//! Envelopes: splitting changes nothing, encoding round-trips, and memory is bounded.
#![no_main]

use blitz_fuzz::{LIMIT, frame, head, limits, within};
use blitz_proto_core::connect::{Config, Pace, Request, StreamDecoder};

/// An end-stream's JSON has a limit of its own, and inflating has fixed tables.
const MEMORY: usize = 3 << 20;

fn decode(body: &[u8], gzip: bool, piece: usize, mut read: impl FnMut(&[u8])) -> String {
    let encoding = ("connect-content-encoding", if gzip { "gzip" } else { "identity" });
    let head = head(200, &[("content-type", "application/connect+proto"), encoding]);
    let mut decoder = StreamDecoder::new(head, limits()).unwrap();
    for mut input in body.chunks(piece) {
        while let Ok(Some(())) = decoder.decode(&mut input, &mut read) {}
    }
    format!("{:?}", decoder.finish())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [choice, body @ ..] = data else { return };
    let (gzip, piece) = (choice & 1 == 1, usize::from(choice >> 1) + 1);
    let collect = |body: &[u8], piece| {
        let mut messages = Vec::new();
        let end = decode(body, gzip, piece, |message| messages.push(message.to_vec()));
        (messages, end)
    };
    assert_eq!(collect(body, piece), collect(body, usize::MAX));
    within(MEMORY, || decode(body, gzip, piece, |message| assert!(message.len() <= LIMIT)));

    let mut config = Config::default();
    config.send_gzip = gzip;
    let message = &body[..body.len().min(LIMIT / 2)];
    let request = Request { path: "/a.B/C", pace: Pace::Stream, message: message.to_vec().into() };
    let encoded = [&request.to_http(&config).unwrap().body()[..], &frame(2, b"{}")].concat();
    assert_eq!(collect(&encoded, piece), (vec![message.to_vec()], "Ok({})".into()));
});
