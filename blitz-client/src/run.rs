//! Running a turn to its end through callbacks.

use std::{collections::BTreeMap, fmt, panic::AssertUnwindSafe, sync::Arc};

use futures_util::{
    FutureExt, StreamExt,
    future::{AbortHandle, Either, abortable, select},
    stream::FuturesUnordered,
};

use crate::{
    Authored, BoxFuture, Client, Decision, Error, ErrorKind, Event, Outcome, TurnHandle,
    TurnStream, pb,
};

/// Why a [`Ui`] could not get a reply.
pub type UiError = Box<dyn std::error::Error + Send + Sync>;

type Handler<R, T> =
    Arc<dyn Fn(Authored<R>) -> BoxFuture<'static, Result<T, UiError>> + Send + Sync>;

/// Who replies to requests in [`Remote::run`](crate::Remote::run).
///
/// Handlers run side by side while events keep flowing, and are dropped when their request is
/// withdrawn. If there is none, or it fails or panics, an approval is denied and a question gets
/// an empty answer. A handler must not block its thread.
#[derive(Clone, Default)]
pub struct Ui {
    approver: Option<Handler<pb::ApprovalRequest, Decision>>,
    prompter: Option<Handler<pb::Question, String>>,
}

impl Ui {
    /// Decides approval requests with `approver`.
    #[must_use]
    pub fn approver<F>(
        self,
        approver: impl Fn(Authored<pb::ApprovalRequest>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Decision, UiError>> + Send + 'static,
    {
        Self { approver: Some(Arc::new(move |request| approver(request).boxed())), ..self }
    }

    /// Answers questions with `prompter`.
    #[must_use]
    pub fn prompter<F>(
        self,
        prompter: impl Fn(Authored<pb::Question>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<String, UiError>> + Send + 'static,
    {
        Self { prompter: Some(Arc::new(move |question| prompter(question).boxed())), ..self }
    }
}

/// A turn that runs when awaited, and gives its outcome.
#[must_use = "a turn does not start until it is awaited"]
pub struct Run<'a> {
    turn: TurnStream,
    ui: Ui,
    client: Client,
    on_event: Box<dyn FnMut(&Event) + Send + 'a>,
    on_accepted: Box<dyn FnMut() + Send + 'a>,
    on_finished: Box<dyn FnMut(&Outcome) + Send + 'a>,
}

impl<'a> Run<'a> {
    pub(crate) fn new(turn: TurnStream, ui: Ui, client: Client) -> Self {
        let (on_event, on_finished) = (Box::new(|_: &Event| ()), Box::new(|_: &Outcome| ()));
        Self { turn, ui, client, on_event, on_accepted: Box::new(|| ()), on_finished }
    }

    /// Shows each event to `callback`.
    pub fn on_event(self, callback: impl FnMut(&Event) + Send + 'a) -> Self {
        Self { on_event: Box::new(callback), ..self }
    }

    /// Calls `callback` when the prompt has been recorded.
    pub fn on_accepted(self, callback: impl FnMut() + Send + 'a) -> Self {
        Self { on_accepted: Box::new(callback), ..self }
    }

    /// Calls `callback` when the turn has ended, well or badly, and takes no more steering.
    pub fn on_finished(self, callback: impl FnMut(&Outcome) + Send + 'a) -> Self {
        Self { on_finished: Box::new(callback), ..self }
    }

    /// A handle with which to steer or cancel the turn.
    pub fn handle(&self) -> TurnHandle {
        self.turn.handle()
    }

    async fn drive(mut self) -> Result<Outcome, Error> {
        let mut handlers = FuturesUnordered::new();
        let mut aborts = BTreeMap::<String, AbortHandle>::new();
        loop {
            let item = match handlers.is_empty() {
                true => self.turn.next().await,
                false => match select(handlers.next(), StreamExt::next(&mut self.turn)).await {
                    Either::Left((handled, _)) => {
                        if let Some(Ok(id)) = handled {
                            aborts.remove(&id);
                        }
                        continue;
                    }
                    Either::Right((item, _)) => item,
                },
            };
            let event =
                item.expect("a turn ends with an outcome or an error").inspect_err(|error| {
                    error.outcome().into_iter().for_each(&mut self.on_finished);
                })?;
            (self.on_event)(&event);
            let (id, handler) = match event {
                Event::Approval(request) => {
                    let decision = self.ask(&self.ui.approver, &request);
                    (
                        request.request_id.clone(),
                        decision.map(|d| d.map(|d| request.decide(d))).boxed(),
                    )
                }
                Event::Question(question) => {
                    let answer = self.ask(&self.ui.prompter, &question);
                    (
                        question.request_id.clone(),
                        answer.map(|a| a.map(|a| question.answer(a))).boxed(),
                    )
                }
                Event::Withdrawn(id) => {
                    aborts.remove(&id).inspect(|handler| handler.abort());
                    continue;
                }
                Event::Accepted => {
                    (self.on_accepted)();
                    continue;
                }
                Event::Finished(outcome) => {
                    (self.on_finished)(&outcome);
                    return Ok(*outcome);
                }
                _ => continue,
            };
            let key = id.clone();
            let (handler, abort) = abortable(handler.map(|_| key));
            handlers.push(handler);
            aborts.insert(id, abort);
        }
    }

    /// The handler's reply, if there is a handler and it gives one.
    fn ask<R: Clone + Send + 'static, T: 'static>(
        &self,
        handler: &Option<Handler<R, T>>,
        request: &Authored<R>,
    ) -> BoxFuture<'static, Option<T>> {
        let (handler, request, client) = (handler.clone(), request.clone(), self.client.clone());
        Box::pin(async move {
            let handler = handler?;
            let cause = match AssertUnwindSafe(async move { handler(request).await })
                .catch_unwind()
                .await
            {
                Ok(Ok(reply)) => return Some(reply),
                Ok(Err(cause)) => cause.to_string(),
                Err(_) => "its handler panicked".to_owned(),
            };
            client.warn(
                "ask the user, and declined the request",
                Error::new(ErrorKind::Invalid, cause),
            );
            None
        })
    }
}

impl<'a> IntoFuture for Run<'a> {
    type Output = Result<Outcome, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.drive())
    }
}

impl fmt::Debug for Ui {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ui").finish_non_exhaustive()
    }
}

impl fmt::Debug for Run<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("turn", &self.turn).finish_non_exhaustive()
    }
}
