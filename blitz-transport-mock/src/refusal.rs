//! The errors that the mock sends.

use prost::Message;
use serde_json::{Value, json};

use crate::{Code, Reason, connect::encode_binary_header, pb};

/// An error as the service would send it.
#[derive(Debug, Clone)]
pub struct Refusal {
    pub(crate) code: Code,
    pub(crate) info: pb::ErrorInfo,
}

impl Refusal {
    /// A refusal for `reason`, with the code that usually goes with it.
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        let mut refusal = Self::bare(reason.code(), message);
        refusal.info.reason = reason.name().into();
        refusal
    }

    /// A refusal without a reason.
    pub fn bare(code: Code, message: impl Into<String>) -> Self {
        Self { code, info: pb::ErrorInfo { message: message.into(), ..Default::default() } }
    }

    /// Adds metadata.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<String>) -> Self {
        self.info.metadata.insert(key.into(), value.into());
        self
    }

    pub(crate) fn to_json(&self) -> Value {
        let mut json = json!({"code": self.code.name(), "message": self.info.message});
        if !self.info.reason.is_empty() {
            let value = encode_binary_header(&self.info.encode_to_vec());
            json["details"] = json!([{"type": "blitz.v1.ErrorInfo", "value": value}]);
        }
        json
    }

    pub(crate) fn http_status(&self) -> u16 {
        match self.code {
            Code::InvalidArgument | Code::FailedPrecondition | Code::OutOfRange => 400,
            Code::Unauthenticated => 401,
            Code::PermissionDenied => 403,
            Code::NotFound => 404,
            Code::AlreadyExists | Code::Aborted => 409,
            Code::ResourceExhausted => 429,
            Code::Canceled => 499,
            Code::Unknown | Code::Internal | Code::DataLoss => 500,
            Code::Unimplemented => 501,
            Code::Unavailable => 503,
            Code::DeadlineExceeded => 504,
        }
    }
}
