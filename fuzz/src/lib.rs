//! What the fuzz targets share.

use blitz_proto_core::connect::Limits;
use peak_alloc::PeakAlloc;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

/// A receive limit that small inputs can reach.
pub const LIMIT: usize = 4096;

pub fn limits() -> Limits {
    let mut limits = Limits::default();
    limits.receive = LIMIT;
    limits
}

pub fn head(status: u16, headers: &[(&str, &str)]) -> http::response::Parts {
    let response = http::Response::builder().status(status);
    let response = headers.iter().fold(response, |r, (name, value)| r.header(*name, *value));
    response.body(()).unwrap().into_parts().0
}

pub fn frame(flags: u8, payload: &[u8]) -> Vec<u8> {
    [&[flags][..], &(payload.len() as u32).to_be_bytes(), payload].concat()
}

/// Does `work`, and checks that it never holds more than `bytes` of memory.
pub fn within<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    let before = ALLOCATOR.current_usage();
    ALLOCATOR.reset_peak_usage();
    let result = work();
    let used = ALLOCATOR.peak_usage().saturating_sub(before);
    assert!(used <= bytes, "{used} bytes were used, of {bytes}");
    result
}
