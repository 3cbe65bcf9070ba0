//! Plain hyper with prost, and no more of Connect than it takes to read the messages.

use bytes::{Buf, Bytes, BytesMut};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_util::{
    client::legacy::Client,
    rt::{TokioExecutor, TokioIo},
};
use prost::Message;
use prost_types::value::Kind as Value;

use self::pb::turn_event::Kind;
use super::{Checksum, Job, envelope};

#[allow(clippy::all, dead_code, reason = "generated")]
mod pb {
    include!(concat!(env!("OUT_DIR"), "/prost/blitz.v1.rs"));
}

type Request = http::Request<Full<Bytes>>;

pub(super) async fn pooled(job: &Job) -> Checksum {
    let client = Client::builder(TokioExecutor::new()).build(hyperlocal::UnixConnector);
    run(
        job,
        |path| hyperlocal::Uri::new(&job.socket, path).into(),
        async |request| client.request(request).await.unwrap(),
    )
    .await
}

/// One connection, with no pool.
pub(super) async fn direct(job: &Job) -> Checksum {
    let socket = tokio::net::UnixStream::connect(&job.socket).await.unwrap();
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(socket)).await.unwrap();
    tokio::spawn(connection);
    let send = async |request| {
        sender.ready().await.unwrap();
        sender.send_request(request).await.unwrap()
    };
    run(job, |path| path.parse().unwrap(), send).await
}

async fn run(
    job: &Job,
    uri: impl Fn(&str) -> http::Uri,
    mut send: impl AsyncFnMut(Request) -> http::Response<Incoming>,
) -> Checksum {
    let post = |uri: &http::Uri, content_type, body: Vec<u8>| {
        let request = http::Request::post(uri)
            .header("host", "localhost")
            .header("content-type", content_type);
        request.header("connect-protocol-version", "1").body(Full::from(body)).unwrap()
    };
    let mut checksum = Checksum::default();
    if job.work == "unary" {
        let uri = uri("/blitz.v1.WorkspaceService/GetModel");
        for _ in 0..job.count {
            let request = pb::GetModelRequest { workspace: "/w".into() }.encode_to_vec();
            let body =
                send(post(&uri, "application/proto", request)).await.collect().await.unwrap();
            let model = pb::GetModelResponse::decode(body.to_bytes()).unwrap();
            checksum.add(&model.name);
            checksum.add(&model.provider);
        }
        return checksum;
    }
    let turn = Some(pb::Turn { text: job.prompt(), ..Default::default() });
    let request = envelope(&pb::RunTurnRequest { turn, ..Default::default() }.encode_to_vec());
    let mut body =
        send(post(&uri("/blitz.v1.SessionService/RunTurn"), "application/connect+proto", request))
            .await;
    let mut buffer = BytesMut::new();
    while let Some(frame) = body.frame().await {
        buffer.extend_from_slice(frame.unwrap().data_ref().unwrap());
        while let Some(&[flags, ref len @ ..]) = buffer.first_chunk::<5>()
            && let Some(message) = buffer[5..].get(..u32::from_be_bytes(*len) as usize)
        {
            if flags == 0 {
                read(pb::RunTurnResponse::decode(message).unwrap().event.unwrap(), &mut checksum);
            }
            buffer.advance(5 + message.len());
        }
    }
    checksum
}

fn read(event: pb::TurnEvent, checksum: &mut Checksum) {
    match event.kind {
        Some(Kind::Text(text)) => checksum.add(&text.text),
        Some(Kind::ToolResult(tool)) => {
            checksum.add(&tool.id);
            checksum.add(&tool.name);
            for (key, value) in &tool.result.unwrap().fields {
                checksum.add(key);
                if let Some(Value::StringValue(text)) = &value.kind {
                    checksum.add(text);
                }
            }
        }
        _ => return,
    }
    checksum.add(&event.author);
}
