//! The loop that gives a state machine its I/O and its time.

use std::{
    fmt,
    task::{Context, Poll},
    time::Duration,
};

use blitz_proto_core::{Action, CallId, Command, Machine};
use bytes::Bytes;
use futures_channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};

use crate::{BoxFuture, Client, Error, streaming::Messages};

/// The peer cannot fill this channel: it holds the user's messages, and one reply to each of the
/// requests that the machine has admitted.
pub(crate) type Commands = UnboundedSender<Command>;

pub(crate) struct Driver<M> {
    machine: M,
    client: Client,
    pub(crate) commands: Commands,
    inbox: UnboundedReceiver<Command>,
    stream: Option<Messages>,
    calls: FuturesUnordered<BoxFuture<'static, (CallId, Result<Bytes, Error>)>>,
    timer: Option<(Duration, BoxFuture<'static, ()>)>,
}

impl<M: Machine> Driver<M> {
    pub(crate) fn new(client: &Client, machine: M) -> Self {
        let (commands, inbox) = unbounded();
        let (client, calls) = (client.clone(), FuturesUnordered::new());
        Self { machine, client, commands, inbox, stream: None, calls, timer: None }
    }

    /// Replies go out before events are handed on, and events before more of the stream is read.
    #[inline]
    pub(crate) fn poll_event(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<M::Event, Error>>> {
        loop {
            while let Ok(command) = self.inbox.try_recv() {
                self.machine.handle_command(command);
            }
            while let Some(action) = self.machine.poll_action() {
                self.perform(action);
            }
            if !self.calls.is_empty() && self.poll_calls(cx) {
                continue;
            }
            let event = self.machine.poll_event();
            if self.machine.is_done() {
                self.hang_up(cx);
                return Poll::Ready(event);
            }
            if event.is_some() {
                return Poll::Ready(event);
            }
            if !(self.poll_timer(cx) || self.poll_stream(cx) || self.poll_inbox(cx)) {
                return Poll::Pending;
            }
        }
    }

    /// Goes through the inbox, so that it comes after the replies already given.
    pub(crate) fn cancel(&self) {
        // Work that is over needs no cancelling.
        let _ = self.commands.unbounded_send(Command::Cancel);
    }

    /// Refuses further commands, and gives those that came too late for the machine.
    pub(crate) fn close_inbox(&mut self) -> impl Iterator<Item = Command> {
        self.inbox.close();
        std::iter::from_fn(|| self.inbox.try_recv().ok())
    }

    fn perform(&mut self, action: Action) {
        match action {
            Action::Open(request) => self.stream = Some(Messages::open(&self.client, request)),
            Action::Close => self.stream = None,
            Action::Call(id, request) => {
                let client = self.client.clone();
                self.calls.push(Box::pin(async move {
                    (id, client.call_raw(&request).await.map(|response| response.message))
                }));
            }
            Action::Warn(warning) => (self.client.options.warn)(warning),
        }
    }

    fn poll_calls(&mut self, cx: &mut Context<'_>) -> bool {
        let Poll::Ready(Some((id, result))) = self.calls.poll_next_unpin(cx) else { return false };
        self.machine.handle_reply(id, result, self.client.transport.now());
        true
    }

    #[inline]
    fn poll_timer(&mut self, cx: &mut Context<'_>) -> bool {
        let deadline = self.machine.poll_timeout();
        self.timer.take_if(|(set_for, _)| Some(*set_for) != deadline);
        let Some(deadline) = deadline else { return false };
        let transport = &self.client.transport;
        let (_, sleep) = self.timer.get_or_insert_with(|| {
            (deadline, transport.sleep(deadline.saturating_sub(transport.now())))
        });
        let expired = sleep.poll_unpin(cx).is_ready();
        if expired {
            self.timer = None;
            self.machine.handle_timeout(transport.now().max(deadline));
        }
        expired
    }

    #[inline]
    fn poll_stream(&mut self, cx: &mut Context<'_>) -> bool {
        let Some(stream) = &mut self.stream else { return false };
        let end = match stream.poll_next(cx, |message| self.machine.handle_message(message)) {
            Poll::Pending => return false,
            Poll::Ready(Some(Ok(()))) => return true,
            Poll::Ready(end) => end.unwrap_or(Ok(())),
        };
        self.stream = None;
        self.machine.handle_stream_end(end, self.client.transport.now());
        true
    }

    fn poll_inbox(&mut self, cx: &mut Context<'_>) -> bool {
        let Poll::Ready(Some(command)) = self.inbox.poll_next_unpin(cx) else { return false };
        self.machine.handle_command(command);
        true
    }

    fn hang_up(&mut self, cx: &mut Context<'_>) {
        // If the end of the stream has arrived, reading it frees the connection for reuse.
        if let Some(mut stream) = self.stream.take() {
            let _ = stream.poll_next(cx, |_| ());
        }
        self.calls.clear();
        self.timer = None;
    }
}

impl<M> fmt::Debug for Driver<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Driver").field("calls", &self.calls.len()).finish_non_exhaustive()
    }
}
