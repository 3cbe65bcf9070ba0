//! A blocking socket that finds where each frame ends, and reads none of them.

use std::{
    io::{BufRead, BufReader, Write},
    os::unix::net::UnixStream,
};

use blitz_transport_tokio::{Rpc, pb};
use prost::Message;

use super::{Checksum, Job, envelope};

pub(super) fn run(job: &Job) -> Checksum {
    let mut socket = BufReader::with_capacity(128 << 10, UnixStream::connect(&job.socket).unwrap());
    let mut line = Vec::new();
    if job.work == "unary" {
        let request = post(pb::GetModelRequest::PATH, "application/proto", b"\x0a\x02/w");
        for _ in 0..job.count {
            socket.get_mut().write_all(&request).unwrap();
            // The server writes a response in one piece.
            let len = socket.fill_buf().unwrap().len();
            socket.consume(len);
        }
        return Checksum::default();
    }
    let turn = Some(pb::Turn { text: job.prompt(), ..Default::default() });
    let body = envelope(&pb::RunTurnRequest { turn, ..Default::default() }.encode_to_vec());
    socket
        .get_mut()
        .write_all(&post(pb::RunTurnRequest::PATH, "application/connect+proto", &body))
        .unwrap();
    while !line.ends_with(b"\r\n\r\n") {
        assert!(socket.read_until(b'\n', &mut line).unwrap() > 0);
    }
    loop {
        line.clear();
        socket.read_until(b'\n', &mut line).unwrap();
        let mut left = match httparse::parse_chunk_size(&line).unwrap().unwrap() {
            (_, 0) => return Checksum::default(),
            (_, size) => size as usize + 2,
        };
        while left > 0 {
            let len = socket.fill_buf().unwrap().len().min(left);
            assert!(len > 0);
            socket.consume(len);
            left -= len;
        }
    }
}

fn post(path: &str, content_type: &str, body: &[u8]) -> Vec<u8> {
    let head =
        format!("POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-type: {content_type}\r\n");
    [format!("{head}content-length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}
