//! A turn on async-std, through callbacks, against a mock on a socket.

use blitz_transport_async_std::{Decision, Turn, Ui, builder, socket::Socket};
use blitz_transport_mock::{Mock, Server, demo};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let server = Server::start(&Mock::with_script(demo), folder.path().join("s.sock"))?;

    async_std::task::block_on(async {
        let remote = builder().socket(Socket::new(server.path())?).attach(".").await?;
        remote.set_ui(Ui::default().approver(|request| async move {
            let ours = request.targets == ["src/lib.rs"] && !request.needs_person();
            Ok(if ours { Decision::Once } else { Decision::Deny })
        }));
        let session = remote.new_session().await?;
        println!("{}", remote.run(&session.id, Turn::new("fix the failing test")).await?.output);
        Ok(())
    })
}
