//! Runs one turn over a blocking socket, denying every request: `blocking SOCKET DIR PROMPT`.
#![allow(clippy::disallowed_types, clippy::disallowed_macros, reason = "a driver does the I/O")]

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::Instant;

use blitz_proto_core::connect::{Config, Request, StreamDecoder, UnaryDecoder};
use blitz_proto_core::{Action, Command, Error, Event, Machine, Reply, Rpc, Turn, TurnMachine, pb};

type Failure = Box<dyn std::error::Error>;
type Body = BufReader<UnixStream>;

fn main() -> Result<(), Failure> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [socket, dir, prompt] = &args[..] else { return Err("usage: SOCKET DIR PROMPT".into()) };
    let created = call(socket, &Request::new(&pb::NewSessionRequest { workspace: dir.clone() }))?;
    let session = pb::NewSessionRequest::decode_response(&created)?.session.unwrap_or_default();

    let clock = Instant::now();
    let mut turn = TurnMachine::new(dir, &session.id, Turn::new(prompt));
    let mut stream = None;
    while !turn.is_done() {
        if let Some(action) = turn.poll_action() {
            match action {
                Action::Open(request) => {
                    let (head, body) = send(socket, &request)?;
                    stream = Some((StreamDecoder::new(head, Config::default().limits)?, body));
                }
                Action::Close => stream = None,
                Action::Call(id, request) => {
                    let lost =
                        |e: Failure| Error::io("call failed", std::io::Error::other(e.to_string()));
                    let reply =
                        call(socket, &request).map_err(|e| e.downcast().map_or_else(lost, |e| *e));
                    turn.handle_reply(id, reply, clock.elapsed());
                }
                Action::Warn(warning) => eprintln!("{warning}"),
            }
        } else if let Some(event) = turn.poll_event() {
            let request_id = match event? {
                Event::Approval(request) => request.request_id.clone(),
                Event::Question(question) => question.request_id.clone(),
                Event::Finished(outcome) => {
                    println!("{:?}", outcome.output);
                    continue;
                }
                _ => continue,
            };
            turn.handle_command(Command::Reply { request_id, reply: Reply::Decline });
        } else if let Some(deadline) = turn.poll_timeout() {
            #[allow(clippy::disallowed_methods, reason = "a driver does the waiting")]
            std::thread::sleep(deadline.saturating_sub(clock.elapsed()));
            turn.handle_timeout(clock.elapsed());
        } else if let Some((mut decoder, mut body)) = stream.take() {
            let mut input = body.fill_buf()?;
            let available = input.len();
            if available == 0 {
                turn.handle_stream_end(decoder.finish().map(drop), clock.elapsed());
                continue;
            }
            decoder.decode(&mut input, |message| turn.handle_message(message))?;
            let used = available - input.len();
            body.consume(used);
            stream = Some((decoder, body));
        }
    }
    Ok(())
}

fn call(socket: &str, request: &Request) -> Result<bytes::Bytes, Failure> {
    let (head, mut body) = send(socket, request)?;
    let mut decoder = UnaryDecoder::new(head, Config::default().limits)?;
    while let piece @ [_, ..] = body.fill_buf()? {
        decoder.push(piece)?;
        let used = piece.len();
        body.consume(used);
    }
    Ok(decoder.finish()?.message)
}

/// Speaks HTTP/1.0, in which a body is simply what comes until the connection closes.
fn send(socket: &str, request: &Request) -> Result<(http::response::Parts, Body), Failure> {
    let (head, body) = request.to_http(&Config::default())?.into_parts();
    let mut text = format!("POST {} HTTP/1.0\r\nhost: localhost\r\n", head.uri);
    for (name, value) in &head.headers {
        text += &format!("{name}: {}\r\n", value.to_str()?);
    }
    text += &format!("content-length: {}\r\n\r\n", body.len());
    let mut socket = UnixStream::connect(socket)?;
    socket.write_all(&[text.as_bytes(), &body].concat())?;

    let (mut reader, mut head) = (BufReader::new(socket), Vec::new());
    while !head.ends_with(b"\r\n\r\n") {
        let room = (64 * 1024 - head.len()) as u64;
        if std::io::Read::take(&mut reader, room).read_until(b'\n', &mut head)? == 0 {
            return Err("the response's head is cut short or too long".into());
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut parsed = httparse::Response::new(&mut headers);
    parsed.parse(&head)?;
    let response = http::Response::builder().status(parsed.code.unwrap_or_default());
    let response = parsed.headers.iter().fold(response, |r, h| r.header(h.name, h.value));
    Ok((response.body(())?.into_parts().0, reader))
}
