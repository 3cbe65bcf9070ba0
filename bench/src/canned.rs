//! A server that writes bytes encoded beforehand, so that the client is the bottleneck.
//!
//! A turn's prompt is the name of the work and a count. Each envelope is one HTTP chunk.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    os::unix::net::{UnixListener, UnixStream},
    path::Path,
    sync::{Condvar, LazyLock, Mutex},
    thread,
};

use blitz_transport_tokio::{
    payload,
    pb::{self, turn_event::Kind},
};
use prost::Message;
use serde_json::json;

const STREAM_HEAD: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Type: application/connect+proto\r\n\
    Date: Thu, 01 Jan 2026 00:00:00 GMT\r\nTransfer-Encoding: chunked\r\n\r\n";
const DELTAS_IN_BLOCK: u64 = 2000;
const TOOLS_IN_BLOCK: u64 = 20;

static DELTAS: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let delta = |n| pb::Text {
        text: format!("streamed token {n:08} "),
        partial: true,
        ..Default::default()
    };
    (0..DELTAS_IN_BLOCK).flat_map(|n| event(Kind::Text(delta(n)))).collect()
});
static TOOLS: LazyLock<Vec<u8>> =
    LazyLock::new(|| event(tool_result(4096)).repeat(TOOLS_IN_BLOCK as usize));

pub fn serve(socket: &Path) {
    let listener = UnixListener::bind(socket).unwrap();
    LazyLock::force(&DELTAS);
    LazyLock::force(&TOOLS);
    thread::spawn(move || {
        for connection in listener.incoming() {
            thread::spawn(move || converse(connection?));
        }
    });
    println!("ready");
    io::copy(&mut io::stdin(), &mut io::sink()).unwrap();
}

fn converse(mut connection: UnixStream) -> io::Result<()> {
    let model = pb::GetModelResponse {
        name: "example-model-1".into(),
        provider: "example".into(),
        ..Default::default()
    };
    let (model, ok) = (unary(&model.encode_to_vec()), unary(b""));
    let mut reader = BufReader::new(connection.try_clone()?);
    while let Some((path, body)) = read_request(&mut reader)? {
        match path.rsplit('/').next() {
            Some("RunTurn") => {
                let prompt = pb::RunTurnRequest::decode(&body[5..])?.turn.unwrap_or_default().text;
                let (work, count) = prompt.split_once(' ').expect("a name and a count");
                turn(&mut connection, work, count.parse().expect("a count"))?;
            }
            Some("GetModel") => connection.write_all(&model)?,
            Some("WatchTasks") => connection.write_all(STREAM_HEAD)?,
            Some("OpenSession") => connection.write_all(&unary(b"\x0a\x03\x0a\x01s"))?,
            _ => connection.write_all(&ok)?,
        }
    }
    Ok(())
}

fn turn(out: &mut UnixStream, work: &str, count: u64) -> io::Result<()> {
    out.write_all(&[STREAM_HEAD, &event(Kind::Accepted(pb::Accepted {}))].concat())?;
    match work {
        "deltas" | "stall" => {
            (0..count / DELTAS_IN_BLOCK).try_for_each(|_| out.write_all(&DELTAS))?
        }
        "tools" => (0..count / TOOLS_IN_BLOCK).try_for_each(|_| out.write_all(&TOOLS))?,
        "large" => {
            let message = envelope(tool_result((count as usize) << 20));
            message.chunks(1024).try_for_each(|piece| out.write_all(&chunk(piece)))?;
        }
        "crowd" => {
            wait_for_crowd(count);
            out.write_all(&DELTAS)?;
        }
        "idle" => return Ok(()),
        other => panic!("no such work: {other}"),
    }
    let finished = event(Kind::Finished(pb::TurnFinished::default()));
    out.write_all(&[finished, chunk(b"\x02\0\0\0\x02{}"), chunk(b"")].concat())
}

/// Waits until `size` turns are open at once.
fn wait_for_crowd(size: u64) {
    static ARRIVED: Mutex<u64> = Mutex::new(0);
    static FULL: Condvar = Condvar::new();
    let mut arrived = ARRIVED.lock().unwrap();
    *arrived = (*arrived + 1) % size;
    if *arrived == 0 {
        FULL.notify_all()
    } else {
        drop(FULL.wait_while(arrived, |arrived| *arrived > 0))
    }
}

fn tool_result(content_len: usize) -> Kind {
    let content: String =
        "fn main() { println!(\"hello\"); }\n".chars().cycle().take(content_len).collect();
    let result = json!({"path": "src/main.rs", "content": content, "lines": 124, "truncated": false, "language": "rust", "version": "9f86d081884c7d65"});
    Kind::ToolResult(pb::ToolResult {
        id: "call_1".into(),
        name: "read_file".into(),
        result: payload::encode(&result).unwrap(),
    })
}

fn event(kind: Kind) -> Vec<u8> {
    chunk(&envelope(kind))
}

fn envelope(kind: Kind) -> Vec<u8> {
    let event = Some(pb::TurnEvent { author: "blitz".into(), kind: Some(kind) });
    crate::clients::envelope(&pb::RunTurnResponse { event, seq: 0 }.encode_to_vec())
}

fn chunk(data: &[u8]) -> Vec<u8> {
    [format!("{:x}\r\n", data.len()).as_bytes(), data, b"\r\n"].concat()
}

/// With the headers that connect-go sends.
fn unary(body: &[u8]) -> Vec<u8> {
    let head = "HTTP/1.1 200 OK\r\nAccept-Encoding: gzip\r\nContent-Type: application/proto\r\nDate: Thu, 01 Jan 2026 00:00:00 GMT";
    [format!("{head}\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

fn read_request(reader: &mut impl BufRead) -> io::Result<Option<(String, Vec<u8>)>> {
    let mut head = Vec::with_capacity(512);
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Ok(None);
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 16];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head).map_err(io::Error::other)?;
    let declared =
        request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
    let len = declared.and_then(|header| str::from_utf8(header.value).ok()?.parse().ok());
    let mut body = Vec::new();
    reader.take(len.expect("every client declares a length")).read_to_end(&mut body)?;
    Ok(Some((request.path.unwrap_or_default().into(), body)))
}
