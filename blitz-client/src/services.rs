//! Every RPC, by service.
//!
//! Reached through a [`Remote`], a request with an empty `workspace` gets that remote's. Reached
//! through a [`Client`], it is sent as it is.
//!
//! ```
//! # async fn example(remote: blitz_client::Remote) -> Result<(), blitz_client::Error> {
//! let request = blitz_client::pb::ReadFileRequest { path: "README.md".into(), ..Default::default() };
//! let readme = remote.file_service().read_file(request).await?.text;
//! # Ok(()) }
//! ```

use crate::{Client, Error, Remote, Streaming, pb};

macro_rules! method {
    (#[$doc:meta] unary $name:ident $request:ident $response:ident) => {
        #[$doc]
        pub async fn $name(self, request: pb::$request) -> Result<pb::$response, Error> {
            self.0.call(request).await
        }
    };
    (#[$doc:meta] stream $name:ident $request:ident $response:ident) => {
        #[$doc]
        pub fn $name(self, request: pb::$request) -> Streaming<pb::$response> {
            self.0.stream(request)
        }
    };
}

macro_rules! services {
    ($(#[$doc:meta] $service:ident $accessor:ident {
        $(#[$method_doc:meta] $kind:ident $name:ident($request:ident) -> $response:ident;)*
    })*) => {
        $(
            #[$doc]
            #[derive(Debug, Clone, Copy)]
            pub struct $service<'a>(&'a Client);

            impl $service<'_> {
                $(method!(#[$method_doc] $kind $name $request $response);)*
            }
        )*

        /// The RPCs by service.
        impl Client {
            $(#[$doc] pub fn $accessor(&self) -> $service<'_> { $service(self) })*
        }

        /// The RPCs by service, with the workspace filled in.
        impl Remote {
            $(#[$doc] pub fn $accessor(&self) -> $service<'_> { $service(&self.client) })*
        }
    };
}

blitz_proto_core::with_method_table!(services);
