//! Each RPC in the method table, through its typed method.

use blitz_tests::Service;
use blitz_transport_mock::{Code, Mock, Reason, Rpc, pb};
use prost::Message;
use prost_reflect::{
    DescriptorPool, DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, MethodDescriptor,
    Value,
};

/// The peer builds the same samples from its own generated code.
fn sample(descriptor: MessageDescriptor) -> DynamicMessage {
    let mut message = DynamicMessage::new(descriptor.clone());
    for field in descriptor.fields() {
        let value = match field.kind() {
            _ if field
                .containing_oneof()
                .is_some_and(|oneof| oneof.fields().next().as_ref() != Some(&field)) =>
            {
                continue;
            }
            Kind::Message(entry) if field.is_map() => {
                let key = value(&entry.map_entry_key_field()).into_map_key().unwrap();
                Value::Map([(key, value(&entry.map_entry_value_field()))].into())
            }
            _ if field.is_list() => Value::List(vec![value(&field)]),
            _ => value(&field),
        };
        message.set_field(&field, value);
    }
    message
}

fn value(field: &FieldDescriptor) -> Value {
    let number = field.number();
    match field.kind() {
        Kind::Message(message) => Value::Message(sample(message)),
        Kind::Enum(values) => Value::EnumNumber(values.values().len() as i32 - 1),
        Kind::String => Value::String(field.name().into()),
        Kind::Bytes => Value::Bytes(field.name().to_owned().into()),
        Kind::Bool => Value::Bool(true),
        Kind::Double => Value::F64(number.into()),
        Kind::Int32 => Value::I32(number as i32),
        Kind::Int64 => Value::I64(number.into()),
        _ => Value::U64(number.into()),
    }
}

fn method<R: Rpc>(pool: &DescriptorPool) -> MethodDescriptor {
    let (service, name) = R::PATH[1..].split_once('/').unwrap();
    pool.get_service_by_name(service)
        .unwrap()
        .methods()
        .find(|method| method.name() == name)
        .unwrap()
}

macro_rules! first_response {
    (unary $call:expr) => {
        $call.await
    };
    (stream $call:expr) => {
        $call.next().await.unwrap()
    };
}

macro_rules! round_trips {
    ($(#[$doc:meta] $service:ident $accessor:ident {
        $(#[$method_doc:meta] $kind:ident $name:ident($request:ident) -> $response:ident;)*
    })*) => {
        #[test]
        #[ignore = "needs Go: run tests/interop/run"]
        fn all_149_rpcs_make_a_round_trip_to_connect_go() {
            let (peer, pool) = (Service::go(&["-samples"]), DescriptorPool::decode(pb::DESCRIPTORS).unwrap());
            let client = blitz_transport_async_std::builder().socket(peer.socket()).client().unwrap();
            let mut count = 0;
            $($({
                let method = method::<pb::$request>(&pool);
                let request = sample(method.input()).transcode_to().unwrap();
                let response = smol::block_on(async { first_response!($kind client.$accessor().$name(request)) });
                let response = DynamicMessage::decode(method.output(), &*response.unwrap().encode_to_vec());
                assert_eq!(response.unwrap(), sample(method.output()));
                count += 1;
            })*)*
            assert_eq!(count, 149);
        }

        #[test]
        fn the_mock_refuses_what_it_does_not_model() {
            let mock = Mock::new();
            let client = mock.client();
            let mut succeeded = Vec::new();
            $($({
                let request = pb::$request::default();
                match mock.block_on(async { first_response!($kind client.$accessor().$name(request)) }) {
                    Ok(_) => succeeded.push(stringify!($name)),
                    Err(error) => assert_eq!(error.code() == Code::Unimplemented, error.reason().is_none()),
                }
            })*)*
            // These need no workspace, and have a true answer.
            let modelled = ["list_background", "get_service_info", "list_workspaces", "list_models", "list_workers", "list_running_worker_runs"];
            assert_eq!(succeeded, modelled);
            assert!(mock.block_on(client.call(pb::GetModelRequest::default())).unwrap_err().is(Reason::InvalidWorkspace));
        }
    };
}

blitz_proto_core::with_method_table!(round_trips);
