//! Reads Protobuf fields in place.

/// The bytes are not Protobuf.
#[derive(Debug)]
pub(crate) struct Malformed;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Field<'a> {
    Varint(u64),
    Fixed64([u8; 8]),
    Bytes(&'a [u8]),
    Fixed32,
    /// The start or end of a group, whose fields are yielded as if they were the message's.
    Group,
}

/// A message's fields with their numbers. It ends after an error.
#[derive(Debug, Clone)]
pub(crate) struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    #[inline]
    pub(crate) fn new(message: &'a [u8]) -> Self {
        Self(message)
    }

    /// Takes the next field if it has this number, below 16, and a length.
    #[inline]
    pub(crate) fn bytes_if(&mut self, number: u8) -> Option<&'a [u8]> {
        let mut rest = Self(self.0.strip_prefix(&[number << 3 | 2])?);
        let bytes = rest.delimited()?;
        *self = rest;
        Some(bytes)
    }

    /// Takes the next field if it has this number, below 16, and is a varint.
    #[inline]
    pub(crate) fn varint_if(&mut self, number: u8) -> Option<u64> {
        let mut rest = Self(self.0.strip_prefix(&[number << 3])?);
        let value = rest.varint()?;
        *self = rest;
        Some(value)
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    fn field(&mut self) -> Option<(u32, Field<'a>)> {
        let key = u32::try_from(self.varint()?).ok()?;
        let field = match key & 7 {
            0 => Field::Varint(self.varint()?),
            1 => Field::Fixed64(self.0.split_off(..8)?.try_into().ok()?),
            2 => Field::Bytes(self.delimited()?),
            3 | 4 => Field::Group,
            5 => self.0.split_off(..4).map(|_| Field::Fixed32)?,
            _ => return None,
        };
        (key >= 8).then_some((key >> 3, field))
    }

    #[inline]
    fn delimited(&mut self) -> Option<&'a [u8]> {
        let len = usize::try_from(self.varint()?).ok()?;
        self.0.split_off(..len)
    }

    #[inline]
    fn varint(&mut self) -> Option<u64> {
        let value;
        (value, self.0) = match self.0 {
            [byte @ ..0x80, rest @ ..] => (u64::from(*byte), rest),
            bytes => long_varint(bytes)?,
        };
        Some(value)
    }
}

/// Out of line, so that the usual single byte is read without a call.
#[inline(never)]
fn long_varint(mut bytes: &[u8]) -> Option<(u64, &[u8])> {
    Some((prost::encoding::decode_varint(&mut bytes).ok()?, bytes))
}

impl<'a> Iterator for Fields<'a> {
    type Item = Result<(u32, Field<'a>), Malformed>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.0.is_empty() {
            return None;
        }
        Some(self.field().ok_or_else(|| {
            self.0 = &[];
            Malformed
        }))
    }
}
