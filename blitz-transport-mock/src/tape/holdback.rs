//! Holds back the pieces of a body until the message that they belong to can be checked.

use std::mem;

use prost_reflect::MessageDescriptor;

use super::secrets::{MASK, Secrets};
use crate::schema::{self, PREFIX_LEN};

pub(super) struct Holdback {
    message: Option<MessageDescriptor>,
    stream: bool,
    /// For a body that is not a stream.
    gzip: bool,
    failed: bool,
    /// The message that is arriving.
    partial: Vec<u8>,
    /// How much of `partial` went out unchecked, before there was anything to look for.
    released: usize,
    /// Where the held pieces end in `partial`.
    cuts: Vec<usize>,
}

impl Holdback {
    pub(super) fn new<B>(path: &str, response: &http::Response<B>) -> Self {
        Self {
            message: schema::method(path).map(|method| method.output()),
            stream: schema::is_stream(response.headers()),
            gzip: schema::is_gzip_body(response.headers()),
            failed: response.status() != http::StatusCode::OK,
            partial: Vec::new(),
            released: 0,
            cuts: Vec::new(),
        }
    }

    /// Takes a piece, and gives those that can be written now.
    pub(super) fn push(&mut self, piece: &[u8], secrets: &mut Secrets) -> Vec<Vec<u8>> {
        let hold = secrets.threaten(self.message.as_ref());
        self.partial.extend_from_slice(piece);
        self.cuts.push(self.partial.len());
        let (mut checked, mut done) = (Vec::new(), 0);
        while let Some(len) = schema::envelope_len(&self.partial[done..]).filter(|_| self.stream)
            && let Some(envelope) = self.partial[done..].get(..len)
        {
            let (flags, mut payload) = (envelope[0], envelope[PREFIX_LEN..].to_vec());
            self.mask(&mut payload, flags & 1 != 0, flags & 2 != 0, secrets);
            let masked = schema::envelope(flags, &payload);
            // Its length may be on the tape already.
            checked.extend(if done < self.released && masked.len() != len {
                envelope
            } else {
                &masked
            });
            done += len;
        }
        self.partial.drain(..done);
        if hold {
            return self.release(checked, done);
        }
        self.cuts.clear();
        self.released = self.partial.len();
        vec![piece.to_vec()]
    }

    /// Gives the rest, when the body has ended or, unless `whole`, been cut.
    pub(super) fn finish(&mut self, whole: bool, secrets: &mut Secrets) -> Vec<Vec<u8>> {
        let mut rest = mem::take(&mut self.partial);
        let len = rest.len();
        if whole && !self.stream {
            self.mask(&mut rest, self.gzip, self.failed, secrets);
        } else {
            rest.iter_mut()
                .skip(if self.stream { PREFIX_LEN } else { 0 })
                .for_each(|byte| *byte = MASK);
        }
        if self.released == len { Vec::new() } else { self.release(rest, len) }
    }

    /// Splits `checked`, which stands for the first `len` held bytes, where they were split.
    fn release(&mut self, checked: Vec<u8>, len: usize) -> Vec<Vec<u8>> {
        if len == 0 {
            return Vec::new();
        }
        let mut start = mem::take(&mut self.released).min(checked.len());
        let ends = self
            .cuts
            .iter()
            .copied()
            .filter(|cut| *cut < len.min(checked.len()))
            .chain([checked.len()]);
        let pieces = ends.map(|end| checked[mem::replace(&mut start, end)..end].to_vec()).collect();
        self.cuts = self.cuts.iter().filter(|cut| **cut > len).map(|cut| cut - len).collect();
        pieces
    }

    fn mask(&self, payload: &mut Vec<u8>, gzip: bool, json: bool, secrets: &mut Secrets) {
        let mask = |secrets: &mut Secrets, plain: &mut Vec<u8>| match json {
            true => secrets.mask_json(plain),
            false => secrets.mask_message(self.message.as_ref(), plain, 0),
        };
        if gzip { secrets.mask_gzip(payload, mask) } else { mask(secrets, payload) }
    }
}
