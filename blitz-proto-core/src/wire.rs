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

    #[inline]
    fn field(&mut self) -> Option<(u32, Field<'a>)> {
        let key = u32::try_from(self.varint()?).ok()?;
        let field = match key & 7 {
            0 => Field::Varint(self.varint()?),
            1 => Field::Fixed64(self.0.split_off(..8)?.try_into().ok()?),
            2 => {
                let len = usize::try_from(self.varint()?).ok()?;
                Field::Bytes(self.0.split_off(..len)?)
            }
            3 | 4 => Field::Group,
            5 => self.0.split_off(..4).map(|_| Field::Fixed32)?,
            _ => return None,
        };
        (key >= 8).then_some((key >> 3, field))
    }

    #[inline]
    fn varint(&mut self) -> Option<u64> {
        match self.0 {
            [byte @ ..0x80, rest @ ..] => {
                self.0 = rest;
                Some(u64::from(*byte))
            }
            _ => prost::encoding::decode_varint(&mut self.0).ok(),
        }
    }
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
