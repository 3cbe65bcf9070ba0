//! The method table: a trait impl for each request type, and a macro that lists every RPC.

use heck::ToSnakeCase;
use protox::prost_reflect::{DescriptorPool, FileDescriptor, MethodDescriptor};

use crate::messages::{rust_name, shape_name};

/// Unary calls that wait on a model, hooks or the network.
const SLOW: [&str; 16] = [
    "Commit",
    "Compact",
    "DraftCommit",
    "GetSignIn",
    "GetSuggestions",
    "ListModels",
    "LoadImage",
    "MoveWorkerToService",
    "Rewind",
    "RewriteWorker",
    "SearchWeb",
    "SearchWorkspace",
    "SetSessionModel",
    "SignOut",
    "StartBackground",
    "Steer",
];

pub(crate) fn table(pool: &DescriptorPool) -> String {
    let (mut impls, mut list) = (String::new(), String::new());
    for service in pool.services() {
        let (file, name) = (service.parent_file(), service.name());
        let doc = comment(&file, service.path());
        list += &format!("#[doc = {doc:?}] {name} {} {{\n", name.to_snake_case());
        for method in service.methods() {
            impls += &rpc_impl(&method);
            list += &format!(
                "#[doc = {:?}] {} {}({}) -> {};\n",
                comment(&file, method.path()),
                if method.is_server_streaming() { "stream" } else { "unary" },
                method.name().to_snake_case(),
                rust_name(&method.input()),
                rust_name(&method.output()),
            );
        }
        list += "}\n";
    }
    format!(
        "{impls}
        /// Expands `$callback!` with every service and RPC, each service in the form
        /// `#[doc = …] Service service {{ #[doc = …] unary|stream method(Request) -> Response; … }}`.
        /// The message names are those in [`pb`](crate::pb).
        #[macro_export]
        macro_rules! with_method_table {{ ($callback:ident) => {{ $callback! {{ {list} }} }}; }}"
    )
}

fn rpc_impl(method: &MethodDescriptor) -> String {
    let (request, response) = (rust_name(&method.input()), rust_name(&method.output()));
    let path = format!("/{}/{}", method.parent_service().full_name(), method.name());
    let (marker, pace) = match method.is_server_streaming() {
        true => ("ServerStream", "Stream"),
        false if SLOW.contains(&method.name()) => ("Unary", "Slow"),
        false => ("Unary", "Prompt"),
    };
    let workspace = match method.input().get_field_by_name("workspace") {
        Some(_) => "Some(&mut self.workspace)",
        None => "None",
    };
    format!(
        "impl {marker} for pb::{request} {{}}
        impl Rpc for pb::{request} {{
            type Response = pb::{response};
            const PATH: &'static str = {path:?};
            const PACE: Pace = Pace::{pace};
            fn workspace_mut(&mut self) -> Option<&mut String> {{ {workspace} }}
            fn decode_response(bytes: &[u8]) -> Result<pb::{response}, Error> {{
                shape::{}.decode(bytes)
            }}
        }}\n",
        shape_name(&method.output())
    )
}

fn comment(file: &FileDescriptor, path: &[i32]) -> String {
    let mut locations =
        file.file_descriptor_proto().source_code_info.iter().flat_map(|i| &i.location);
    let location = locations.find(|location| location.path == path);
    location.map(|location| location.leading_comments().trim_end()).unwrap_or_default().to_owned()
}
