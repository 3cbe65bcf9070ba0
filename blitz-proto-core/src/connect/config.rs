//! What a caller can set about calls.

use std::time::Duration;

use base64::{
    Engine,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use http::{HeaderMap, HeaderName, HeaderValue};

use super::Pace;
use crate::Error;

/// Connect writes base64 without padding, and reads it with or without.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_encode_padding(false)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Headers that frame a call, beside those that start with `connect-`.
const RESERVED_HEADERS: [&str; 9] = [
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "expect",
    "host",
    "transfer-encoding",
    "upgrade",
];

/// Settings for every call.
#[derive(Debug, Clone, Default)]
pub struct Config {
    /// How large messages may be.
    pub limits: Limits,
    /// How long calls may take.
    pub deadlines: Deadlines,
    /// Offer to receive gzip. Leave this off on a Unix socket: the service would compress every
    /// event, which makes streams many times slower. Gzip is decoded whether offered or not.
    pub accept_gzip: bool,
    /// Compress requests.
    pub send_gzip: bool,
    pub(super) headers: HeaderMap,
}

/// The largest messages, in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// For a response, before and after inflating: 64 MiB.
    pub receive: usize,
    /// For a request: 32 MiB, which is the service's own limit.
    pub send: usize,
}

/// The time allowed for a call of each [`Pace`]. `None` is no limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Deadlines {
    /// For most unary calls: 60 seconds.
    pub prompt: Option<Duration>,
    /// For unary calls that wait on a model, hooks or the network: 10 minutes.
    pub slow: Option<Duration>,
    /// For unary calls made while exiting: 10 seconds.
    pub exit: Option<Duration>,
    /// For a whole stream: none, as a person may take an hour to approve.
    pub stream: Option<Duration>,
}

impl Config {
    /// Adds a header to every request, after any others of that name. `Debug` hides its value.
    ///
    /// # Errors
    ///
    /// If the name is the protocol's own or has characters other than letters, digits and `_-.`,
    /// or the value is not printable ASCII.
    pub fn add_header(&mut self, name: &str, value: &str) -> Result<(), Error> {
        let refuse = |why| Error::invalid(format!("cannot send the header {name:?}: {why}"));
        let name = HeaderName::try_from(name)
            .ok()
            .filter(|_| name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-.".contains(&b)))
            .ok_or_else(|| refuse("a name has letters, digits and `_-.` only"))?;
        if name.as_str().starts_with("connect-") || RESERVED_HEADERS.contains(&name.as_str()) {
            return Err(refuse("the protocol sets it"));
        }
        let mut value = HeaderValue::try_from(value)
            .ok()
            .filter(|_| value.bytes().all(|byte| matches!(byte, b' '..=b'~')))
            .ok_or_else(|| refuse("a value is printable ASCII; use a `-bin` header for more"))?;
        value.set_sensitive(true);
        self.headers.try_append(name, value).map(drop).map_err(|_| refuse("there are too many"))
    }
}

impl Deadlines {
    /// The time allowed at this pace.
    pub fn get(&self, pace: Pace) -> Option<Duration> {
        match pace {
            Pace::Prompt => self.prompt,
            Pace::Slow => self.slow,
            Pace::Exit => self.exit,
            Pace::Stream => self.stream,
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { receive: 64 << 20, send: 32 << 20 }
    }
}

impl Default for Deadlines {
    fn default() -> Self {
        let seconds = |n| Some(Duration::from_secs(n));
        Self { prompt: seconds(60), slow: seconds(600), exit: seconds(10), stream: None }
    }
}

/// Encodes the value of a header whose name ends in `-bin`.
pub fn encode_binary_header(value: &[u8]) -> String {
    BASE64.encode(value)
}

/// Decodes the value of a header whose name ends in `-bin`, if it is base64.
pub fn decode_binary_header(value: &[u8]) -> Option<Vec<u8>> {
    BASE64.decode(value).ok()
}
