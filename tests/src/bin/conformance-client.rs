//! The client under test for Connect's conformance runner: `conformance-client PROTO_DIR`.
//!
//! It reads cases from stdin and writes results to stdout, each after its length. The calls go
//! through the same core and HTTP/1.1 path as any other, over TCP.

use std::{
    io::{self, Read, Write},
    net::{SocketAddr, TcpStream},
    path::PathBuf,
    pin::pin,
    thread,
    time::Duration,
};

use async_io::{Async, Timer};
use blitz_transport_async_std::{
    BoxFuture, Client, Error, ErrorKind, Options,
    connect::{Pace, Request},
    http1::{Connection, Dialer, Http1},
};
use bytes::Bytes;
use futures_util::{
    FutureExt,
    future::{Either, select},
};
use http::HeaderMap;
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, ReflectMessage, Value};
use serde_json::json;

type Failure = Box<dyn std::error::Error + Send + Sync>;

fn main() -> Result<(), Failure> {
    let folder =
        PathBuf::from(std::env::args_os().nth(1).ok_or("usage: conformance-client PROTO_DIR")?);
    let mut compiler = protox::Compiler::new([folder])?;
    let pool =
        compiler.open_file("connectrpc/conformance/v1/client_compat.proto")?.descriptor_pool();
    thread::scope(|scope| {
        let mut len = [0; 4];
        while io::stdin().read_exact(&mut len).is_ok() {
            let mut bytes = vec![0; u32::from_be_bytes(len) as usize];
            io::stdin().read_exact(&mut bytes)?;
            let case = DynamicMessage::decode(descriptor(&pool, "ClientCompatRequest"), &*bytes)?;
            scope.spawn(move || report(&case).expect("the result is written"));
        }
        Ok(())
    })
}

fn report(case: &DynamicMessage) -> Result<(), Failure> {
    let pool = case.descriptor().parent_pool().clone();
    let mut response = DynamicMessage::new(descriptor(&pool, "ClientCompatResponse"));
    response.set_field_by_name("test_name", field(case, "test_name"));
    response.set_field_by_name("response", Value::Message(async_io::block_on(run(case, &pool))?));
    let bytes = response.encode_to_vec();
    let mut stdout = io::stdout().lock();
    stdout.write_all(&[&(bytes.len() as u32).to_be_bytes()[..], &bytes].concat())?;
    Ok(stdout.flush()?)
}

#[derive(Default)]
struct Seen {
    headers: HeaderMap,
    messages: Vec<Bytes>,
    trailers: HeaderMap,
}

async fn run(case: &DynamicMessage, pool: &DescriptorPool) -> Result<DynamicMessage, Failure> {
    let json = serde_json::to_value(case)?;
    let text = |key: &str| json[key].as_str().unwrap_or_default();
    let millis = |value: &serde_json::Value| value.as_u64().map(Duration::from_millis);

    let mut options = Options::default();
    let calls = &mut options.calls;
    (calls.accept_gzip, calls.send_gzip) = (true, text("compression") == "COMPRESSION_GZIP");
    (calls.deadlines.prompt, calls.deadlines.stream) =
        (millis(&json["timeoutMs"]), millis(&json["timeoutMs"]));
    calls.limits.receive =
        json["messageReceiveLimit"].as_u64().map_or(calls.limits.receive, |limit| limit as usize);
    for header in json["requestHeaders"].as_array().into_iter().flatten() {
        for value in header["value"].as_array().into_iter().flatten() {
            calls.add_header(
                header["name"].as_str().unwrap_or_default(),
                value.as_str().unwrap_or_default(),
            )?;
        }
    }
    let client = Client::new(
        Http1::new(Tcp(format!("{}:{}", text("host"), json["port"]).parse()?)),
        options,
    );

    let messages = field(case, "request_messages");
    let any = messages.as_list().and_then(|list| list.first()?.as_message()).ok_or("no request")?;
    let request = Request {
        path: format!("/{}/{}", text("service"), text("method")).leak(),
        pace: if text("streamType") == "STREAM_TYPE_UNARY" { Pace::Prompt } else { Pace::Stream },
        message: field(any, "value").as_bytes().cloned().unwrap_or_default(),
    };
    let cancel_after_count = json["cancel"]["afterNumResponses"].as_u64();
    let cancel_timer = match json.get("cancel").filter(|_| cancel_after_count.is_none()) {
        Some(cancel) => Timer::after(millis(&cancel["afterCloseSendMs"]).unwrap_or_default()),
        None => Timer::never(),
    };
    let mut seen = Seen::default();
    let result =
        match select(pin!(call(&client, request, cancel_after_count, &mut seen)), cancel_timer)
            .await
        {
            Either::Left((result, _)) => result,
            Either::Right(_) => Err(cancelled()),
        };
    describe(pool, seen, result.err())
}

async fn call(
    client: &Client,
    request: Request,
    cancel_after: Option<u64>,
    seen: &mut Seen,
) -> Result<(), Error> {
    if request.pace != Pace::Stream {
        let response = client.call_raw(&request).await?;
        *seen = Seen {
            headers: response.headers,
            messages: vec![response.message],
            trailers: response.trailers,
        };
        return Ok(());
    }
    let mut stream = client.stream_raw(request);
    loop {
        let next = stream.next().await;
        (seen.headers, seen.trailers) = (stream.headers().clone(), stream.trailers().clone());
        let Some(message) = next else { return Ok(()) };
        seen.messages.push(message?);
        if cancel_after == Some(seen.messages.len() as u64) {
            return Err(cancelled());
        }
    }
}

/// A caller cancels by dropping the call, so it is the caller who knows.
fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "cancelled")
}

fn describe(
    pool: &DescriptorPool,
    mut seen: Seen,
    error: Option<Error>,
) -> Result<DynamicMessage, Failure> {
    if let Some(error) = error.as_ref().filter(|error| !error.headers().is_empty()) {
        (seen.headers, seen.trailers) = (error.headers().clone(), error.trailers().clone());
    }
    let headers = |map: &HeaderMap| -> Vec<_> {
        let values = |name| {
            map.get_all(name)
                .iter()
                .map(|v| String::from_utf8_lossy(v.as_bytes()))
                .collect::<Vec<_>>()
        };
        map.keys().map(|name| json!({"name": name.as_str(), "value": values(name)})).collect()
    };
    let metadata = json!({"responseHeaders": headers(&seen.headers), "responseTrailers": headers(&seen.trailers)});
    let mut result =
        DynamicMessage::deserialize(descriptor(pool, "ClientResponseResult"), metadata)?;

    let decode = |bytes| DynamicMessage::decode(descriptor(pool, "UnaryResponse"), bytes);
    let payloads = seen.messages.into_iter().map(|bytes| Ok(field(&decode(bytes)?, "payload")));
    result.set_field_by_name("payloads", Value::List(payloads.collect::<Result<_, Failure>>()?));

    if let Some(error) = error {
        let code = format!("CODE_{}", error.code().name().to_uppercase());
        let mut reported = DynamicMessage::deserialize(
            descriptor(pool, "Error"),
            json!({"code": code, "message": error.message()}),
        )?;
        let any = pool.get_message_by_name("google.protobuf.Any").ok_or("no Any")?;
        let details = error.details().iter().map(|detail| {
            let mut packed = DynamicMessage::new(any.clone());
            packed.set_field_by_name(
                "type_url",
                Value::String(format!("type.googleapis.com/{}", detail.type_name)),
            );
            packed.set_field_by_name("value", Value::Bytes(detail.value.clone()));
            Value::Message(packed)
        });
        reported.set_field_by_name("details", Value::List(details.collect()));
        result.set_field_by_name("error", Value::Message(reported));
    }
    Ok(result)
}

fn descriptor(pool: &DescriptorPool, name: &str) -> MessageDescriptor {
    pool.get_message_by_name(&format!("connectrpc.conformance.v1.{name}"))
        .expect("a message of the suite")
}

fn field(message: &DynamicMessage, name: &str) -> Value {
    message.get_field_by_name(name).expect("a field of the suite").into_owned()
}

struct Tcp(SocketAddr);

impl Dialer for Tcp {
    fn dial(&self) -> BoxFuture<'_, io::Result<Box<dyn Connection>>> {
        Box::pin(async { Ok(Box::new(Async::<TcpStream>::connect(self.0).await?) as _) })
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        Box::pin(Timer::after(duration).map(drop))
    }
}
