//! Connect's error codes.

macro_rules! codes {
    ($($variant:ident $name:literal $doc:literal,)*) => {
        /// One of Connect's sixteen error codes.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Code {
            $(#[doc = $doc] $variant,)*
        }

        impl Code {
            /// The name on the wire, such as `not_found`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The code with this name on the wire.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

codes! {
    Canceled "canceled" "The call was cancelled.",
    Unknown "unknown" "The cause is not known.",
    InvalidArgument "invalid_argument" "The request is wrong in itself.",
    DeadlineExceeded "deadline_exceeded" "Time ran out.",
    NotFound "not_found" "Something named does not exist.",
    AlreadyExists "already_exists" "Something to be created exists.",
    PermissionDenied "permission_denied" "The caller may not do this.",
    ResourceExhausted "resource_exhausted" "A limit or quota was reached.",
    FailedPrecondition "failed_precondition" "The present state does not allow this.",
    Aborted "aborted" "Something else interfered.",
    OutOfRange "out_of_range" "A value lies past its range.",
    Unimplemented "unimplemented" "The service lacks this RPC; it may be an older one.",
    Internal "internal" "Something that should hold does not.",
    Unavailable "unavailable" "The service cannot be reached at present.",
    DataLoss "data_loss" "Data is lost or corrupt.",
    Unauthenticated "unauthenticated" "Credentials are missing or wrong.",
}
