//! An event loop, as in an editor, that goes on drawing while an approval waits.

use std::{
    task::{Context, Poll, Waker},
    thread,
    time::Duration,
};

use blitz_transport_mock::{Error, Event, Mock, Turn, demo};
use futures_util::StreamExt;

const FRAME: Duration = Duration::from_millis(16);
/// When the pretend user clicks "Allow".
const CLICK_AT_FRAME: u32 = 5;

fn main() -> Result<(), Error> {
    let mock = Mock::with_script(demo);
    let mut turn = mock.block_on(mock.attach("."))?.turn("s", Turn::new("fix the failing test"));
    let (mut dialogs, mut answer) = (Vec::new(), String::new());

    // This loop polls every frame. One that sleeps until something happens passes a real waker.
    let mut context = Context::from_waker(Waker::noop());
    for frame in 0.. {
        while let Poll::Ready(event) = turn.poll_next_unpin(&mut context) {
            match event.transpose()? {
                Some(Event::Text(text)) if text.is_new_answer() => answer += &text.text,
                Some(Event::Approval(request)) => dialogs.push(request),
                Some(Event::Withdrawn(id)) => dialogs.retain(|request| request.request_id != id),
                Some(_) => {}
                None => {
                    println!("frame {frame}: {answer}");
                    return Ok(());
                }
            }
        }
        let waiting: Vec<_> = dialogs.iter().map(|request| &request.detail).collect();
        println!("frame {frame}: may the agent change {waiting:?}?");
        if frame == CLICK_AT_FRAME {
            dialogs.drain(..).for_each(|request| request.allow_once());
        }
        thread::sleep(FRAME);
    }
    Ok(())
}
