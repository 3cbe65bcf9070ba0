//! Faults in which the socket or HTTP is the point, from a server that writes raw bytes.

use std::{
    io::{BufRead, BufReader, Read, Write},
    os::{
        fd::AsRawFd,
        unix::net::{UnixListener, UnixStream},
    },
    thread,
    time::Duration,
};

use blitz_tests::{Service, scenario_mock};
use blitz_transport_async_std::{
    Client, Code, Error, ErrorKind, Options, Turn, builder, pb, socket::Socket,
};
use blitz_transport_tokio::HyperTransport;
use futures_executor::block_on;
use futures_util::FutureExt;
use nix::sys::socket::{
    AddressFamily, Backlog, SockFlag, SockType, UnixAddr, bind, listen, socket,
};

use crate::support::*;

const UNARY: &str = "HTTP/1.1 200 OK\r\ncontent-type: application/proto\r\n";
const STREAM: &str = "HTTP/1.1 200 OK\r\ncontent-type: application/connect+proto\r\ntransfer-encoding: chunked\r\n\r\n";
/// A chunk with the text event "hi".
const EVENT: &str = "d\r\n\0\0\0\0\x08\n\x06\x1a\x04\n\x02hi\r\n";

/// Reads a request, and gives its head.
fn read_request(connection: &UnixStream) -> String {
    let (mut reader, mut head) = (BufReader::new(connection), String::new());
    while !head.ends_with("\r\n\r\n") && reader.read_line(&mut head).unwrap() > 0 {}
    let len = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: "))
        .map_or(0, |len| len.parse().unwrap());
    reader.read_exact(&mut vec![0; len]).unwrap();
    head
}

/// A server that hands each connection to `serve`, and a log of the requests that it reads.
fn raw(
    serve: impl Fn(UnixStream, &dyn Fn(&UnixStream)) + Send + 'static,
) -> (Service, Client, Log) {
    let (service, requests) = (Service::stopped(), Log::default());
    let (listener, log) = (UnixListener::bind(service.path()).unwrap(), requests.clone());
    thread::spawn(move || {
        listener.incoming().for_each(|c| serve(c.unwrap(), &|c| log.push(read_request(c))))
    });
    let client = builder().socket(service.socket()).client().unwrap();
    (service, client, requests)
}

fn get_model(client: &Client) -> Result<String, Error> {
    block_on(client.call(pb::GetModelRequest::default())).map(|model| model.name)
}

/// The result of a unary call to a server that writes `start`, and then `repeated` while it can.
fn answered_with(start: String, repeated: &'static str) -> Result<String, Error> {
    let (_service, client, _) = raw(move |mut connection, read| {
        read(&connection);
        let mut written = connection.write_all(start.as_bytes());
        while written.is_ok() && !repeated.is_empty() {
            written = connection.write_all(repeated.as_bytes());
        }
    });
    get_model(&client)
}

#[test]
fn every_framing_of_a_body_is_read() {
    for rest in [
        "content-length: 3\r\n\r\n\n\x01m",
        "\r\n\n\x01m",
        "Transfer-Encoding: Chunked\r\n\r\n1;x=y\r\n\n\r\n2\r\n\x01m\r\n0\r\ntrailer: x\r\n\r\n",
    ] {
        assert_eq!(
            answered_with(format!("HTTP/1.1 100 Continue\r\n\r\n{UNARY}{rest}"), "").unwrap(),
            "m"
        );
    }
}

#[test]
fn what_never_ends_or_is_not_http_is_refused() {
    let chunked = format!("{UNARY}transfer-encoding: chunked\r\n\r\n");
    for (start, repeated, kind) in [
        (format!("{UNARY}x: "), "y", ErrorKind::Limit),
        (UNARY.into(), "x: y\r\n", ErrorKind::Protocol),
        (String::new(), "\r\n", ErrorKind::Limit),
        (String::new(), "HTTP/1.1 100 Continue\r\n\r\n", ErrorKind::Protocol),
        (format!("{chunked}1;"), "x", ErrorKind::Limit),
        (format!("{chunked}0\r\nx: "), "y", ErrorKind::Limit),
        (format!("{chunked}\r\n\r\n"), "", ErrorKind::Protocol),
        (format!("{chunked}1\r\nab\r\n"), "", ErrorKind::Protocol),
        (format!("{UNARY}content-length: 4294967296\r\n\r\n"), "", ErrorKind::Limit),
        (format!("{UNARY}content-length: 1, 2\r\n\r\n"), "", ErrorKind::Protocol),
        (format!("{UNARY}content-length: 9\r\n\r\n\n\x01m"), "", ErrorKind::Transport),
        ("SSH-2.0-OpenSSH\r\n".into(), "", ErrorKind::Protocol),
        (String::new(), "", ErrorKind::Transport),
    ] {
        assert_eq!(
            answered_with(start.clone(), repeated).unwrap_err().kind(),
            kind,
            "{start:?} {repeated:?}"
        );
    }
}

#[test]
fn a_turn_cut_anywhere_keeps_its_events_and_is_not_sent_again() {
    let response = format!("{STREAM}{EVENT}{EVENT}");
    for len in 0..=response.len() {
        let sent = response[..len].to_owned();
        let (_service, client, requests) = raw(move |mut connection, read| {
            read(&connection);
            write!(connection, "{UNARY}content-length: 0\r\n\r\n").unwrap();
            read(&connection);
            connection.write_all(sent.as_bytes()).unwrap();
        });
        let error = block_on(async {
            play(client.attach("/w").await.unwrap().turn("s", Turn::new("go")), drop).await
        })
        .unwrap_err();
        assert_eq!(error.code(), Code::Unavailable);
        assert_eq!(
            error.message().contains("connection to the service was lost"),
            len >= STREAM.len()
        );
        assert_eq!(
            error.outcome().unwrap().output,
            "hi".repeat(response[..len].matches("\x02hi").count())
        );
        assert_eq!(requests.lines().len(), 2);
    }
}

#[test]
fn a_server_that_closes_after_each_call_serves_them_all() {
    let (_service, client, requests) = raw(|mut connection, read| {
        read(&connection);
        write!(connection, "{UNARY}content-length: 0\r\n\r\n").unwrap();
    });
    (0..2000).for_each(|_| drop(get_model(&client).unwrap()));
    assert_eq!(requests.lines().len(), 2000);
}

#[test]
fn a_silent_or_babbling_server_meets_the_deadline_and_sees_the_hang_up() {
    for babble in [false, true] {
        let (hung_up, seen) = std::sync::mpsc::channel();
        let (_service, client, _) = raw(move |mut connection, read| {
            read(&connection);
            if babble {
                write!(connection, "{UNARY}transfer-encoding: chunked\r\n\r\n").unwrap();
                while connection.write_all(&b"1\r\nx\r\n".repeat(4096)).is_ok() {}
            }
            hung_up.send(!matches!(connection.read(&mut [0]), Ok(1))).unwrap();
        });
        let mut options = Options::default();
        options.calls.deadlines.prompt = Some(Duration::from_millis(200));
        assert_eq!(
            get_model(&client.with_options(options)).unwrap_err().kind(),
            ErrorKind::Deadline
        );
        assert!(seen.recv().unwrap());
    }
}

#[test]
fn a_full_listen_queue_is_waited_out() {
    let service = Service::stopped();
    let listener = UnixListener::bind(service.path()).unwrap();
    listen(&listener, Backlog::new(0).unwrap()).unwrap();
    let _queued = UnixStream::connect(service.path()).unwrap();
    let client = builder().socket(service.socket()).client().unwrap();
    let mut call = Box::pin(client.call(pb::GetModelRequest::default()));
    assert!((&mut call).now_or_never().is_none());
    thread::spawn(move || {
        let mut connection = listener.incoming().nth(1).unwrap().unwrap();
        read_request(&connection);
        write!(connection, "{UNARY}content-length: 0\r\n\r\n").unwrap();
    });
    block_on(call).unwrap();
}

/// The same call through the default transport and through hyper.
fn on_both(socket: &Socket, options: &Options) -> [Result<(), Error>; 2] {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let ours = blitz_transport_tokio::builder()
        .socket(socket.clone())
        .options(options.clone())
        .client()
        .unwrap();
    [ours, Client::new(HyperTransport::unix(socket.clone()), options.clone())]
        .map(|client| runtime.block_on(client.attach("/w")).map(drop))
}

#[test]
fn the_host_is_localhost_and_added_headers_are_sent() {
    let (service, _, requests) = raw(|mut connection, read| {
        read(&connection);
        write!(connection, "{UNARY}content-length: 0\r\n\r\n").unwrap();
    });
    let mut options = Options::default();
    options.calls.add_header("Blitz-Client", "test/1").unwrap();
    on_both(&service.socket(), &options).into_iter().for_each(Result::unwrap);
    for head in requests.lines() {
        assert!(
            head.contains("\r\nhost: localhost\r\n")
                && head.contains("\r\nblitz-client: test/1\r\n"),
            "{head}"
        );
    }
}

#[test]
fn an_unusable_socket_is_an_error_that_names_it_and_the_cause() {
    let [missing, stale, file] = [(); 3].map(|()| Service::stopped());
    // Bound and never listening: a dropped listener could live on in another test's fork.
    let unix = socket(AddressFamily::Unix, SockType::Stream, SockFlag::empty(), None).unwrap();
    bind(unix.as_raw_fd(), &UnixAddr::new(&stale.path()).unwrap()).unwrap();
    std::fs::write(file.path(), "").unwrap();
    let mock = scenario_mock();
    let foreign = Service::mock(&mock);
    let long = Socket::new(missing.path().join("x".repeat(120))).unwrap();
    for (socket, cause) in [
        (missing.socket(), "there is no socket"),
        (stale.socket(), "the socket is stale"),
        (file.socket(), "it is not a socket"),
        (long, "only about 100 bytes"),
        (foreign.socket().served_by(nix::unistd::geteuid().as_raw() + 1), "serves it, not user"),
    ] {
        for result in on_both(&socket, &Options::default()) {
            let error = result.unwrap_err();
            assert!(
                error.code() == Code::Unavailable && error.message().contains(cause),
                "{error}"
            );
            assert!(error.message().contains("café au.sock"));
        }
    }
    assert!(mock.calls::<pb::GetModelRequest>().is_empty(), "nothing is sent to another user");
}
