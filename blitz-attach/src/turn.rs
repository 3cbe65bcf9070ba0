//! Showing what the agent does while listening to the user.

use std::io;

use blitz_transport_tokio::{Error, Event, Outcome, Remote, TaskEvent, Turn, pb};
use futures_util::FutureExt;

use crate::{
    args::TurnArgs,
    console::{self, Console, Input},
    failure::{Failure, INTERRUPTED},
    report::Report,
    requests::{Policy, Request, Requests},
};

/// A session that is ready for its first turn.
pub(crate) struct Conversation {
    pub(crate) remote: Remote,
    pub(crate) session: pb::SessionInfo,
    pub(crate) policy: Policy,
    /// For the next turn.
    image_ids: Vec<String>,
}

impl Conversation {
    pub(crate) async fn open(
        remote: Remote,
        args: &TurnArgs,
        images: Vec<pb::AddImageRequest>,
        policy: Policy,
    ) -> Result<Self, Error> {
        if let Some(why) = remote.model_error() {
            console::warn(&format!("the model is unavailable: {why}"));
        }
        let mut image_ids = Vec::new();
        for image in images {
            image_ids.push(remote.add_image(&image.name, image.data).await?.id);
        }
        let (session, _) = remote
            .open_session(args.resume.as_deref().unwrap_or_default(), args.continue_latest)
            .await?;
        Ok(Self { remote, session, policy, image_ids })
    }

    /// Waits for the user between turns, when background tasks may still have requests.
    pub(crate) async fn idle(&self, console: &mut Console) -> io::Result<Input> {
        let (mut tasks, mut requests) = (self.remote.tasks().watch(), Requests::new(&self.policy));
        let input = loop {
            tokio::select! {
                biased;
                input = console.input() => match input? {
                    Input::Line(line) if requests.take_input(Some(&line), console)? => {}
                    input => break input,
                },
                // If the watch fails, the next turn opens another, and warns if that fails too.
                Some(Ok(event)) = tasks.next() => match event {
                    TaskEvent::Approval(approval) => requests.add(Request::Approval(approval), console)?,
                    TaskEvent::Question(question) => requests.add(Request::Question(question), console)?,
                    TaskEvent::Withdrawn(id) => requests.withdraw(&id, console)?,
                    _ => {}
                },
            }
        };
        // Replies go out. Requests without one go on waiting, and are shown again.
        tasks.finish();
        while tasks.next().await.is_some() {}
        console.set_prompt(None).map(|()| input)
    }

    /// Gives what the turn produced, and why it failed if it did.
    pub(crate) async fn run(
        &mut self,
        turn: Turn,
        report: &mut Report,
        console: &mut Console,
    ) -> io::Result<(Outcome, Option<Failure>)> {
        let turn = self.image_ids.drain(..).fold(turn, Turn::image);
        let mut turn = self.remote.turn(&self.session.id, turn).with_task_requests();
        let (handle, mut requests) = (turn.handle(), Requests::new(&self.policy));
        let (mut cancelled, mut too_late) = (false, Vec::new());
        let (mut outcome, failure) = loop {
            // Output is flushed only when there is nothing more to add to it.
            let item = match turn.next().now_or_never() {
                Some(item) => item,
                None => {
                    console.flush()?;
                    // In a flood of events, this is when the runtime notices a key or a signal.
                    tokio::task::yield_now().await;
                    tokio::select! {
                        biased;
                        input = console.input() => {
                            match input? {
                                Input::Interrupt if cancelled => {
                                    break (Outcome::default(), Some(Failure::new(INTERRUPTED, "interrupted")));
                                }
                                Input::Interrupt => {
                                    cancelled = true;
                                    handle.cancel();
                                }
                                Input::End => drop(requests.take_input(None, console)?),
                                Input::Line(line) => {
                                    if !requests.take_input(Some(&line), console)? && console.is_chat() && !line.trim().is_empty() {
                                        too_late.extend(handle.steer(line).err());
                                    }
                                }
                            }
                            continue;
                        }
                        item = turn.next() => item,
                    }
                }
            };
            match item.expect("a turn ends with an outcome or an error") {
                Ok(Event::Approval(approval)) => {
                    requests.add(Request::Approval(approval), console)?
                }
                Ok(Event::Question(question)) => {
                    requests.add(Request::Question(question), console)?
                }
                Ok(Event::Withdrawn(id)) => requests.withdraw(&id, console)?,
                Ok(Event::Finished(outcome)) => break (*outcome, None),
                Ok(event) => report.event(&event, console)?,
                Err(error) => {
                    break (error.outcome().cloned().unwrap_or_default(), Some(error.into()));
                }
            }
        };
        outcome.unsent.extend(too_late);
        console.set_prompt(None)?;
        Ok((outcome, failure))
    }
}
