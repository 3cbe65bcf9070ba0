//! Writing a tape.

use std::{
    fmt,
    fs::{File, Permissions},
    io::{self, Read, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{AsyncBufReadExt, FutureExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::{
    format::{Entry, FailureKind, Line, MAGIC, VERSION, encode_bytes, invalid},
    holdback::Holdback,
    matching::describe_request,
    secrets::Secrets,
};
use crate::{Body, BoxFuture, Error, ErrorKind, Transport, lock, schema};

/// The others may hold credentials, and the client does not act on them.
const RECORDED_HEADERS: [&str; 4] =
    ["content-type", "content-length", "content-encoding", "connect-content-encoding"];

/// A [`Transport`] that writes a tape of all that passes through another. Clones share the tape.
///
/// API keys, settings text, sign-in codes and answers to secret questions are left out, and so is
/// any later message's copy of them. Prompts, answers and tool results are kept.
#[derive(Clone)]
pub struct Recorder {
    inner: Arc<dyn Transport>,
    began: Duration,
    writer: Arc<Mutex<Writer>>,
}

struct Writer {
    /// `None` once finished, or after an error.
    file: Option<File>,
    error: Option<io::Error>,
    secrets: Secrets,
    calls: u64,
    last_ms: u64,
}

impl Recorder {
    /// Starts a tape at `path` that only its owner can read. It replaces an earlier tape, but no
    /// other file. Each line is written as it happens, so a crash loses nothing before it.
    pub fn create(inner: impl Transport, path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let file =
            create(path).map_err(|cause| invalid(format!("cannot record to {path:?}: {cause}")))?;
        let writer = Writer {
            file: Some(file),
            error: None,
            secrets: Secrets::default(),
            calls: 0,
            last_ms: 0,
        };
        Ok(Self { began: inner.now(), inner: Arc::new(inner), writer: Arc::new(writer.into()) })
    }

    /// Keeps something for the replaying program, such as its arguments. It is written as it is.
    pub fn note(&self, key: &str, value: Value) {
        self.write(Entry::Note { key: key.into(), value });
    }

    /// Ends the tape, as dropping the last clone does too.
    ///
    /// # Errors
    ///
    /// If any of the tape could not be written.
    pub fn finish(&self) -> Result<(), Error> {
        let mut writer = lock(&self.writer);
        writer.finish();
        writer.error.take().map_or(Ok(()), |cause| Err(Error::io("the tape is incomplete", cause)))
    }

    fn write(&self, entry: Entry) {
        let ms = self.inner.now().saturating_sub(self.began).as_millis() as u64;
        lock(&self.writer).write(Line { entry, ms });
    }

    fn begin(&self, request: &http::Request<Bytes>) -> Call {
        let (path, mut described) = (request.uri().path().to_owned(), describe_request(request));
        let mut writer = lock(&self.writer);
        if let Some(method) = schema::method(&path) {
            writer.secrets.redact_request(&method.input(), &mut described);
        }
        writer.calls += 1;
        let call = writer.calls;
        drop(writer);
        self.write(Entry::Send { call, path, request: described });
        Call { recorder: self.clone(), call, holdback: None, over: false }
    }
}

impl Transport for Recorder {
    fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> BoxFuture<'_, io::Result<http::Response<Body>>> {
        Box::pin(async move {
            let (mut call, path) = (self.begin(&request), request.uri().path().to_owned());
            let response = self.inner.send(request).await.inspect_err(|cause| call.fail(cause))?;
            let header = |name| {
                Some((String::from(name), response.headers().get(name)?.to_str().ok()?.into()))
            };
            let headers = RECORDED_HEADERS.into_iter().filter_map(header).collect();
            self.write(Entry::Head {
                call: call.call,
                status: response.status().as_u16(),
                headers,
            });
            call.holdback = Some(Holdback::new(&path, &response));
            Ok(response.map(|body| {
                Box::pin(Box::pin(stream::try_unfold((call, body), next_piece)).into_async_read())
                    as Body
            }))
        })
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        let (recorder, after_ms) = (self.clone(), duration.as_millis() as u64);
        self.inner.sleep(duration).map(move |()| recorder.write(Entry::Wake { after_ms })).boxed()
    }

    fn now(&self) -> Duration {
        self.inner.now()
    }
}

async fn next_piece(
    (mut call, mut body): (Call, Body),
) -> io::Result<Option<(Vec<u8>, (Call, Body))>> {
    let piece = body.fill_buf().await.inspect_err(|cause| call.fail(cause))?.to_vec();
    if piece.is_empty() {
        call.close(Entry::End { call: call.call });
        return Ok(None);
    }
    body.consume_unpin(piece.len());
    call.write_data(|holdback, secrets| holdback.push(&piece, secrets));
    Ok(Some((piece, (call, body))))
}

/// One call on the tape. Dropping it unfinished records that the client hung up.
struct Call {
    recorder: Recorder,
    call: u64,
    holdback: Option<Holdback>,
    over: bool,
}

impl Call {
    fn write_data(&mut self, release: impl FnOnce(&mut Holdback, &mut Secrets) -> Vec<Vec<u8>>) {
        let Some(holdback) = &mut self.holdback else { return };
        let pieces = release(holdback, &mut lock(&self.recorder.writer).secrets);
        for piece in pieces {
            self.recorder.write(Entry::Data { call: self.call, bytes: encode_bytes(&piece) });
        }
    }

    fn fail(&mut self, cause: &io::Error) {
        let kind =
            cause.get_ref().and_then(|inner| inner.downcast_ref::<Error>()).map(
                |error| match error.kind() {
                    ErrorKind::Protocol => FailureKind::Protocol,
                    ErrorKind::Limit => FailureKind::Limit,
                    _ => FailureKind::Transport,
                },
            );
        self.close(Entry::Fail { call: self.call, message: cause.to_string(), kind });
    }

    fn close(&mut self, last: Entry) {
        if !std::mem::replace(&mut self.over, true) {
            self.write_data(|holdback, secrets| {
                holdback.finish(matches!(last, Entry::End { .. }), secrets)
            });
            self.recorder.write(last);
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        // A panic is a crash, and not a choice to hang up.
        if !std::thread::panicking() {
            self.close(Entry::Drop { call: self.call });
        }
    }
}

impl Writer {
    fn write(&mut self, line: Line) {
        let Some(file) = &mut self.file else { return };
        self.last_ms = line.ms;
        let text = serde_json::to_string(&line).expect("a line has only string keys") + "\n";
        if let Err(cause) = file.write_all(text.as_bytes()) {
            (self.file, self.error) = (None, Some(cause));
        }
    }

    fn finish(&mut self) {
        self.write(Line { entry: Entry::Done {}, ms: self.last_ms });
        self.file = None;
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.finish();
        }
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").finish_non_exhaustive()
    }
}

fn create(path: &Path) -> io::Result<File> {
    let mut file = File::options().read(true).append(true).create(true).mode(0o600).open(path)?;
    if file.metadata()?.is_file() {
        let mut start = Vec::new();
        (&file).take(64).read_to_end(&mut start)?;
        if !start.is_empty() && memchr::memmem::find(&start, MAGIC.as_bytes()).is_none() {
            return Err(io::Error::other(
                "that file is not a tape; remove it, or choose another name",
            ));
        }
        file.set_permissions(Permissions::from_mode(0o600))?;
        file.set_len(0)?;
    }
    writeln!(file, "{}", json!({MAGIC: VERSION}))?;
    Ok(file)
}
