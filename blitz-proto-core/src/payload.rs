//! The arguments and results of tools, read on demand.
//!
//! They are `google.protobuf.Struct`s: JSON objects in Protobuf. prost refuses one nested 33
//! deep, and most front ends never look inside, so they stay encoded until asked for. A payload
//! that cannot be read fails here, and never fails its turn.
//!
//! ```
//! use blitz_proto_core::{payload, pb};
//! use serde_json::json;
//!
//! let args = payload::encode(&json!({"path": "README.md"}))?;
//! let call = pb::ToolCall { args, ..Default::default() };
//! assert_eq!(call.args().get("path")?.and_then(|path| path.as_str()), Some("README.md"));
//! assert_eq!(call.args().to_json()?, json!({"path": "README.md"}));
//! # Ok::<(), blitz_proto_core::Error>(())
//! ```

use bytes::Bytes;
use prost::Message;
use prost_types::value::Kind;
use serde_json::Value as Json;

use crate::{
    Error, pb,
    wire::{Field, Fields, Malformed},
};

/// As deep as serde_json itself parses: its values are dropped and printed recursively.
const MAX_DEPTH: usize = 128;
const MAX_JSON_VALUES: usize = 1_000_000;

/// A JSON object, borrowed from the message that holds it.
#[derive(Debug, Clone, Copy)]
pub struct Object<'a>(&'a [u8]);

/// A JSON array, borrowed from the message that holds it.
#[derive(Debug, Clone, Copy)]
pub struct List<'a>(&'a [u8]);

/// A JSON value, borrowed from the message that holds it.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs, reason = "JSON's own types")]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Number(f64),
    String(&'a str),
    List(List<'a>),
    Object(Object<'a>),
}

impl<'a> Object<'a> {
    /// Views an encoded `google.protobuf.Struct`.
    pub fn new(encoded: &'a [u8]) -> Self {
        Self(encoded)
    }

    /// The keys and values, in the order in which they were sent.
    #[inline]
    pub fn entries(self) -> impl Iterator<Item = Result<(&'a str, Value<'a>), Error>> {
        elements(self.0).map(|entry| Ok(read_entry(entry?)?))
    }

    /// The value under `key`.
    pub fn get(self, key: &str) -> Result<Option<Value<'a>>, Error> {
        // Protobuf lets a later entry replace an earlier one.
        self.entries().try_fold(None, |found, entry| {
            entry.map(|(name, value)| if name == key { Some(value) } else { found })
        })
    }

    /// Copies the whole object. Whole numbers become integers.
    ///
    /// # Errors
    ///
    /// If it is malformed, nested over 128 deep or holds over a million values.
    /// [`entries`](Self::entries) has no such limits.
    pub fn to_json(self) -> Result<Json, Error> {
        Value::Object(self).to_json(0, &mut 0)
    }
}

impl<'a> List<'a> {
    /// The elements in order.
    pub fn values(self) -> impl Iterator<Item = Result<Value<'a>, Error>> {
        elements(self.0).map(|value| Ok(read_value(value?)?))
    }
}

impl<'a> Value<'a> {
    /// The text, if this is a string.
    pub fn as_str(self) -> Option<&'a str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    fn to_json(self, depth: usize, count: &mut usize) -> Result<Json, Error> {
        *count += 1;
        if depth > MAX_DEPTH || *count > MAX_JSON_VALUES {
            return Err(Error::limit(format!(
                "a tool payload exceeds the limit of {MAX_DEPTH} levels or {MAX_JSON_VALUES} \
                 values; read it entry by entry"
            )));
        }
        let mut convert = |value: Self| value.to_json(depth + 1, count);
        Ok(match self {
            Self::Null => Json::Null,
            Self::Bool(flag) => flag.into(),
            Self::Number(n) if n.fract() == 0.0 && n.abs() < 2f64.powi(53) => (n as i64).into(),
            Self::Number(n) => n.into(),
            Self::String(text) => text.into(),
            Self::List(list) => list.values().map(|v| convert(v?)).collect::<Result<_, _>>()?,
            Self::Object(object) => object
                .entries()
                .map(|entry| entry.and_then(|(key, value)| Ok((key, convert(value)?))))
                .collect::<Result<_, _>>()?,
        })
    }
}

/// Encodes a JSON object as a payload. Anything but an object is an error.
pub fn encode(object: &Json) -> Result<Bytes, Error> {
    match to_protobuf(object).kind {
        Some(Kind::StructValue(fields)) => Ok(fields.encode_to_vec().into()),
        _ => Err(Error::invalid("a tool payload must be a JSON object")),
    }
}

impl pb::ToolCall {
    /// The tool's arguments.
    pub fn args(&self) -> Object<'_> {
        Object(&self.args)
    }
}

impl pb::ToolResult {
    /// What the tool returned.
    pub fn result(&self) -> Object<'_> {
        Object(&self.result)
    }
}

impl From<Malformed> for Error {
    fn from(_: Malformed) -> Self {
        Self::protocol("malformed tool payload")
    }
}

/// Field 1, which holds both an object's entries and a list's values.
#[inline]
fn elements(message: &[u8]) -> impl Iterator<Item = Result<&[u8], Malformed>> {
    Fields::new(message).filter_map(|field| match field {
        Ok((1, Field::Bytes(element))) => Some(Ok(element)),
        Ok((1, _) | (_, Field::Group)) | Err(_) => Some(Err(Malformed)),
        Ok(_) => None,
    })
}

/// Protobuf would merge a repeated value, and skip a group. No encoder writes either, so they are
/// refused, which cannot make us read a payload differently from the service.
fn read_entry(entry: &[u8]) -> Result<(&str, Value<'_>), Malformed> {
    let (mut key, mut value) = ("", None);
    for field in Fields::new(entry) {
        match field? {
            (1, Field::Bytes(text)) => key = utf8(text)?,
            (2, Field::Bytes(encoded)) if value.is_none() => value = Some(read_value(encoded)?),
            (1 | 2, _) | (_, Field::Group) => return Err(Malformed),
            _ => {}
        }
    }
    Ok((key, value.unwrap_or(Value::Null)))
}

fn read_value(encoded: &[u8]) -> Result<Value<'_>, Malformed> {
    let mut value = None;
    for field in Fields::new(encoded) {
        value = Some(match field? {
            (1..=6, _) if value.is_some() => return Err(Malformed),
            (1, Field::Varint(_)) => Value::Null,
            (2, Field::Fixed64(bits)) => Value::Number(f64::from_le_bytes(bits)),
            (3, Field::Bytes(text)) => Value::String(utf8(text)?),
            (4, Field::Varint(flag)) => Value::Bool(flag != 0),
            (5, Field::Bytes(entries)) => Value::Object(Object(entries)),
            (6, Field::Bytes(values)) => Value::List(List(values)),
            (1..=6, _) | (_, Field::Group) => return Err(Malformed),
            _ => continue,
        });
    }
    Ok(value.unwrap_or(Value::Null))
}

fn utf8(text: &[u8]) -> Result<&str, Malformed> {
    str::from_utf8(text).map_err(|_| Malformed)
}

fn to_protobuf(json: &Json) -> prost_types::Value {
    match json {
        Json::Null => Kind::NullValue(0).into(),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => number.as_f64().unwrap_or(f64::NAN).into(),
        Json::String(text) => text.as_str().into(),
        Json::Array(values) => values.iter().map(to_protobuf).collect::<Vec<_>>().into(),
        Json::Object(entries) => {
            let fields = entries.iter().map(|(key, v)| (key.clone(), to_protobuf(v))).collect();
            Kind::StructValue(prost_types::Struct { fields }).into()
        }
    }
}
