//! The connectrpc crate, on hyper's client over a Unix socket.

use buffa_types::google::protobuf::{
    __buffa::view::oneof::value::Kind as ValueView, value::Kind as Value,
};
use connectrpc::{
    CompressionRegistry,
    client::{ClientBody, ClientConfig, ServiceTransport},
};
use hyper_util::{client::legacy::Client, rt::TokioExecutor};

use self::generated::blitz::v1::{
    self as pb, __buffa::view::oneof::turn_event::Kind as KindView, turn_event::Kind,
};
use super::{Checksum, Job};

#[allow(warnings, clippy::all, reason = "generated")]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/connect.rs"));
}

/// The owned and the view types have the same fields, and no trait in common.
macro_rules! read {
    ($event:expr, $kind:ident, $value:ident, $checksum:ident) => {{
        let event = $event;
        match &event.kind {
            Some($kind::Text(text)) => $checksum.add(&text.text),
            Some($kind::ToolResult(tool)) => {
                $checksum.add(&tool.id);
                $checksum.add(&tool.name);
                for (key, value) in tool.result.fields.iter() {
                    $checksum.add(key);
                    if let Some($value::StringValue(text)) = &value.kind {
                        $checksum.add(text);
                    }
                }
            }
            _ => continue,
        }
        $checksum.add(&event.author);
    }};
}

pub(super) async fn run(job: &Job, views: bool, offer_gzip: bool) -> Checksum {
    let client: Client<_, ClientBody> =
        Client::builder(TokioExecutor::new()).build(hyperlocal::UnixConnector);
    let transport = ServiceTransport::new(client);
    let config = ClientConfig::new(hyperlocal::Uri::new(&job.socket, "/").into());
    let config =
        if offer_gzip { config } else { config.with_compression(CompressionRegistry::new()) };
    let mut checksum = Checksum::default();
    if job.work == "unary" {
        let service = pb::WorkspaceServiceClient::new(transport, config);
        for _ in 0..job.count {
            let model = service
                .get_model(pb::GetModelRequest { workspace: "/w".into(), ..Default::default() })
                .await
                .unwrap();
            if views {
                [model.view().name, model.view().provider]
                    .into_iter()
                    .for_each(|text| checksum.add(text));
            } else {
                let model = model.into_owned();
                [model.name, model.provider].iter().for_each(|text| checksum.add(text));
            }
        }
        return checksum;
    }
    let turn = pb::Turn { text: job.prompt(), ..Default::default() }.into();
    let service = pb::SessionServiceClient::new(transport, config);
    let mut stream =
        service.run_turn(pb::RunTurnRequest { turn, ..Default::default() }).await.unwrap();
    while let Some(message) = stream.message::<pb::RunTurnResponse>().await.unwrap() {
        if views {
            read!(&message.view().event, KindView, ValueView, checksum);
        } else {
            read!(message.to_owned_message().event, Kind, Value, checksum);
        }
    }
    checksum
}
