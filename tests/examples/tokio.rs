//! A turn on tokio, against a mock on a socket. For the real service, use `attach(".")`.

use blitz_transport_mock::{Mock, Server, demo};
use blitz_transport_tokio::{Event, Turn, builder, socket::Socket};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let server = Server::start(&Mock::with_script(demo), folder.path().join("s.sock"))?;

    let remote = builder().socket(Socket::new(server.path())?).attach(".").await?;
    let session = remote.new_session().await?;
    let mut turn = remote.turn(&session.id, Turn::new("fix the failing test"));
    while let Some(event) = turn.next().await {
        match event? {
            Event::Text(text) if text.is_new_answer() => print!("{text}"),
            Event::Approval(request) if !request.needs_person() => request.allow_once(),
            Event::Finished(outcome) => println!("\n${:.4}", outcome.cost_usd()),
            _ => {}
        }
    }
    Ok(())
}
