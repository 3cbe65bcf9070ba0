//! Keeping secrets off the tape: the fields that the protos mark, and any later echo of them.

use std::{collections::BTreeSet, io::Read};

use prost::{
    Message,
    encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field},
};
use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};
use serde_json::Value;

use crate::{
    connect::{decode_binary_header, encode_binary_header},
    pb, schema,
};

/// Stands for a secret in a request. In a response, each byte of one becomes `MASK`.
pub(super) const PLACEHOLDER: &str = "<secret>";
pub(super) const MASK: u8 = b'*';
/// Deeper than this, bytes are searched without regard to their structure.
const MAX_DEPTH: usize = 400;

#[derive(Default)]
pub(super) struct Secrets {
    known: BTreeSet<String>,
    /// The questions that were seen not to be secret. Any other answer is taken to be one.
    open_questions: BTreeSet<String>,
}

impl Secrets {
    /// Whether a response of this type might have to be changed.
    pub(super) fn threaten(&self, response: Option<&MessageDescriptor>) -> bool {
        !self.known.is_empty()
            || response.is_some_and(|message| message.fields().any(|f| is_secret(&f)))
    }

    pub(super) fn redact_request(&mut self, message: &MessageDescriptor, request: &mut Value) {
        let id = request.get("requestId").and_then(Value::as_str).unwrap_or_default();
        if !self.open_questions.contains(id) {
            for field in message.fields().filter(is_secret) {
                if let Some(Value::String(secret)) = request.get(field.json_name()) {
                    self.learn(secret);
                }
            }
        }
        self.for_each_echo(request, &|text| *text = PLACEHOLDER.into());
    }

    /// Masks a Protobuf message in place, so that it keeps its length.
    pub(super) fn mask_message(
        &mut self,
        message: Option<&MessageDescriptor>,
        bytes: &mut [u8],
        depth: usize,
    ) {
        let Some(message) = message.filter(|_| depth < MAX_DEPTH) else {
            return self.mask_echoes(bytes);
        };
        if message.full_name() == "blitz.v1.Question"
            && let Ok(question @ pb::Question { secret: false, .. }) = pb::Question::decode(&*bytes)
        {
            self.open_questions.insert(question.request_id);
        }
        let mut rest = bytes;
        while let Some((number, start, end)) = next_field(rest) {
            let field;
            (field, rest) = rest.split_at_mut(end);
            let content = &mut field[start..];
            match message.get_field(number) {
                Some(field) if is_secret(&field) => {
                    // Any line of a vendor's output is masked, but most are too plain to hunt for.
                    if field.name() != "line" {
                        self.learn(&String::from_utf8_lossy(content));
                    }
                    content.fill(MASK);
                }
                field => {
                    let inner = field.and_then(|field| {
                        if let Kind::Message(m) = field.kind() { Some(m) } else { None }
                    });
                    self.mask_message(inner.as_ref(), content, depth + 1);
                }
            }
        }
        // What is left is malformed, so there is no telling which field it is.
        if message.fields().any(|field| is_secret(&field)) {
            rest.fill(MASK)
        } else {
            self.mask_echoes(rest)
        }
    }

    /// Masks the JSON of an error or an end-stream.
    pub(super) fn mask_json(&mut self, bytes: &mut Vec<u8>) {
        let Ok(original) = serde_json::from_slice::<Value>(bytes) else {
            return self.mask_echoes(bytes);
        };
        let mut json = original.clone();
        let error = if json.get("error").is_some() { &mut json["error"] } else { &mut json };
        let Some(error) = error.as_object_mut() else { return self.mask_echoes(bytes) };
        for (key, value) in error.iter_mut().filter(|(key, _)| *key != "code") {
            match (key.as_str(), value) {
                ("details", Value::Array(details)) => {
                    details.iter_mut().for_each(|detail| self.mask_detail(detail))
                }
                (_, value) => self.mask_strings(value),
            }
        }
        if let Some(trailers) = json.get_mut("metadata") {
            self.mask_strings(trailers);
        }
        if json != original {
            *bytes = json.to_string().into();
        }
    }

    /// Applies `mask` to what `payload` inflates to. What cannot be inspected is blotted out.
    pub(super) fn mask_gzip(
        &mut self,
        payload: &mut Vec<u8>,
        mask: impl FnOnce(&mut Self, &mut Vec<u8>),
    ) {
        let Some(original) = schema::inflate(payload) else { return payload.fill(MASK) };
        let mut plain = original.clone();
        mask(self, &mut plain);
        if plain != original {
            payload.clear();
            let mut encoder = flate2::read::GzEncoder::new(&plain[..], flate2::Compression::fast());
            encoder.read_to_end(payload).expect("reading from memory cannot fail");
        }
    }

    fn mask_detail(&mut self, detail: &mut Value) {
        let message = detail.get("type").and_then(Value::as_str).and_then(schema::message);
        if let Some(Value::String(value)) = detail.get_mut("value")
            && let Some(mut bytes) = decode_binary_header(value.as_bytes())
        {
            self.mask_message(message.as_ref(), &mut bytes, 0);
            *value = encode_binary_header(&bytes);
        }
        if let Some(debug) = detail.get_mut("debug") {
            self.mask_strings(debug);
        }
    }

    fn mask_strings(&self, json: &mut Value) {
        self.for_each_echo(json, &|text| {
            let mut bytes = std::mem::take(text).into_bytes();
            self.mask_echoes(&mut bytes);
            *text = String::from_utf8_lossy(&bytes).into();
        });
    }

    fn for_each_echo(&self, json: &mut Value, change: &dyn Fn(&mut String)) {
        match json {
            Value::String(text) if self.known.iter().any(|secret| text.contains(secret)) => {
                change(text)
            }
            Value::Array(values) => {
                values.iter_mut().for_each(|value| self.for_each_echo(value, change))
            }
            Value::Object(entries) => {
                entries.values_mut().for_each(|value| self.for_each_echo(value, change))
            }
            _ => {}
        }
    }

    fn mask_echoes(&self, bytes: &mut [u8]) {
        // All are found before any is masked, as one secret may overlap another.
        let found = self.known.iter().flat_map(|secret| {
            memchr::memmem::find_iter(bytes, secret).map(|start| start..start + secret.len())
        });
        for range in found.collect::<Vec<_>>() {
            bytes[range].fill(MASK);
        }
    }

    fn learn(&mut self, secret: &str) {
        // A complaint about a settings file may quote a key in it without the rest.
        let keyed = secret
            .lines()
            .filter_map(|line| line.split_once('='))
            .filter(|(name, _)| name.contains("key"));
        let keys = keyed.filter_map(|(_, value)| value.split(['"', '\'']).nth(1));
        self.known
            .extend(keys.chain([secret]).filter(|secret| !secret.is_empty()).map(String::from));
    }
}

fn is_secret(field: &FieldDescriptor) -> bool {
    field
        .options()
        .get_field_by_name("debug_redact")
        .is_some_and(|flag| flag.as_bool() == Some(true))
}

/// The first field's number, and the range of its content, which is empty unless it has a length.
fn next_field(bytes: &[u8]) -> Option<(u32, usize, usize)> {
    let mut rest = bytes;
    let (number, wire_type) = decode_key(&mut rest).ok()?;
    let len = match wire_type {
        WireType::LengthDelimited => usize::try_from(decode_varint(&mut rest).ok()?).ok()?,
        _ => skip_field(wire_type, number, &mut rest, DecodeContext::default()).ok().map(|()| 0)?,
    };
    let start = bytes.len() - rest.len();
    (len <= rest.len()).then(|| (number, start, start + len))
}
