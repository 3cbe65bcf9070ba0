use std::future::poll_fn;

use blitz_proto_core::ProcessWait;
use futures_util::future::join_all;

use crate::{Error, Remote, client::required, driver::Driver, pb};

/// The background processes of the sessions in which this client ran turns, or to which it moved.
/// Other clients' processes can be neither seen nor stopped from here.
#[derive(Debug, Clone, Copy)]
pub struct Processes<'a>(&'a Remote);

/// Processes.
impl Remote {
    /// This client's background processes.
    pub fn processes(&self) -> Processes<'_> {
        Processes(self)
    }

    /// The news about a session's processes since the last call.
    pub async fn take_process_notices(&self, session_id: &str) -> Vec<String> {
        let request =
            pb::TakeProcessNoticesRequest { session_id: session_id.into(), ..Default::default() };
        self.client.listing("read process notices", request).await.notices
    }

    /// Notes in the workspace's audit log a command that the user ran here, with its exit code or
    /// the reason why it did not start. A failure is a warning.
    pub async fn audit_shell(&self, command: &str, result: Result<i32, String>) {
        let (exit_code, start_error) =
            result.map_or_else(|why| (-1, why), |code| (code, String::new()));
        let request = pb::AuditShellRequest {
            command: command.into(),
            exit_code,
            start_error,
            ..Default::default()
        };
        self.client.listing("audit a shell command", request).await;
    }
}

impl Processes<'_> {
    /// Those that are running. This is a listing.
    pub async fn running(self) -> Vec<pb::Process> {
        let listed = self.0.client.listing("list processes", self.list_request()).await;
        listed.processes.into_iter().filter(|process| process.running).collect()
    }

    /// What a process has printed.
    pub async fn output(self, id: i32) -> Result<pb::GetProcessOutputResponse, Error> {
        let session_ids = self.0.own_sessions();
        self.0.call(pb::GetProcessOutputRequest { id, session_ids, ..Default::default() }).await
    }

    /// Kills a process and its children.
    pub async fn kill(self, id: i32) -> Result<pb::Process, Error> {
        required(self.0.call(self.kill_request(id)).await?.process)
    }

    /// Waits until none is running, asking every 500 ms.
    pub async fn wait_all(self) -> Result<(), Error> {
        let client = &self.0.client;
        let mut wait =
            Driver::new(client, ProcessWait::new(&client.workspace, self.0.own_sessions()));
        while poll_fn(|cx| wait.poll_event(cx)).await.transpose()?.is_some() {}
        Ok(())
    }

    /// Kills all that are running, under the short deadline of an exit.
    ///
    /// # Errors
    ///
    /// Every process is tried. The first failure is returned, and any others are warnings.
    pub async fn shutdown(self) -> Result<(), Error> {
        let client = &self.0.client;
        let listed = client.call_while_exiting(self.list_request()).await?.processes;
        let running = listed.iter().filter(|process| process.running);
        let kills = running.map(|process| client.call_while_exiting(self.kill_request(process.id)));
        let mut failures = join_all(kills).await.into_iter().filter_map(Result::err);
        let first = failures.next();
        failures.for_each(|error| client.warn("stop a process", error));
        first.map_or(Ok(()), Err)
    }

    fn list_request(self) -> pb::ListProcessesRequest {
        pb::ListProcessesRequest { session_ids: self.0.own_sessions(), ..Default::default() }
    }

    fn kill_request(self, id: i32) -> pb::KillProcessRequest {
        pb::KillProcessRequest { id, session_ids: self.0.own_sessions(), ..Default::default() }
    }
}
