//! Which code answers which RPC.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::{Stream, StreamExt, TryStreamExt, stream, stream::BoxStream};
use prost::Message;

use crate::{Code, Mock, Refusal, Rpc, ServerStream, Unary, service::Service};

/// The encoded responses to a call. A unary call has one.
pub(crate) type Responses = BoxStream<'static, Result<Vec<u8>, Refusal>>;
pub(crate) type Handler = Arc<dyn Fn(&Mock, &[u8]) -> Result<Responses, Refusal> + Send + Sync>;

#[derive(Default)]
pub(crate) struct Routes(BTreeMap<&'static str, Handler>);

impl Routes {
    pub(crate) fn get(&self, path: &str) -> Option<Handler> {
        self.0.get(path).cloned()
    }

    pub(crate) fn set<R: Rpc, S>(
        &mut self,
        handler: impl Fn(&Mock, R) -> Result<S, Refusal> + Send + Sync + 'static,
    ) where
        S: Stream<Item = Result<R::Response, Refusal>> + Send + 'static,
    {
        let route = move |mock: &Mock, bytes: &[u8]| {
            let request = R::decode(bytes)
                .map_err(|why| Refusal::bare(Code::InvalidArgument, why.to_string()))?;
            Ok(handler(mock, request)?.map_ok(|response| response.encode_to_vec()).boxed())
        };
        self.0.insert(R::PATH, Arc::new(route));
    }

    pub(crate) fn unary<R: Unary>(
        &mut self,
        method: fn(&mut Service, R) -> Result<R::Response, Refusal>,
    ) {
        self.set(move |mock, request| {
            Ok(stream::iter([mock.act(|service| method(service, request))]))
        });
    }

    pub(crate) fn stream<R: ServerStream, S>(
        &mut self,
        method: fn(&mut Service, R) -> Result<S, Refusal>,
    ) where
        S: Stream<Item = R::Response> + Send + 'static,
    {
        self.set(move |mock, request| Ok(mock.act(|service| method(service, request))?.map(Ok)));
    }
}
