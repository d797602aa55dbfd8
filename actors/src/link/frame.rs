//! Messages as bytes: a little-endian length, then postcard.

use std::io;

use modrail_bus::profile::{LimitChecks, Limits};
use serde::Serialize;
use serde::de::DeserializeOwned;

const HEADER: usize = size_of::<u32>();

/// The longest frame that an honest worker can send. A number's token is twice its weight.
pub fn longest_frame(limits: &Limits) -> usize {
    limits.heaviest_value().saturating_mul(4).saturating_add(1 << 20)
}

pub fn encode(message: &impl Serialize, buffer: &mut Vec<u8>) -> io::Result<()> {
    let start = buffer.len();
    buffer.extend([0; HEADER]);
    postcard::to_io(message, &mut *buffer).map_err(io::Error::other)?;
    let length = u32::try_from(buffer.len() - start - HEADER).map_err(io::Error::other)?;
    buffer[start..start + HEADER].copy_from_slice(&length.to_le_bytes());
    Ok(())
}

/// Collects bytes until they make up whole messages.
#[derive(Debug)]
pub struct Decoder {
    bytes: Vec<u8>,
    consumed: usize,
    longest: usize,
}

impl Decoder {
    pub fn new(longest: usize) -> Self {
        Self { bytes: Vec::new(), consumed: 0, longest }
    }

    /// Where to append what was read. It has room for one read.
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        self.bytes.drain(..std::mem::take(&mut self.consumed));
        self.bytes.reserve(16 << 10);
        &mut self.bytes
    }

    /// The next message, or `None` until more bytes have come.
    pub fn decode<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        let Some((header, rest)) = self.bytes[self.consumed..].split_first_chunk() else {
            return Ok(None);
        };
        let length = u32::from_le_bytes(*header) as usize;
        if length > self.longest {
            return Err(io::Error::other(format!("a message of {length} bytes is too long")));
        }
        let Some(frame) = rest.get(..length) else { return Ok(None) };
        let message = postcard::from_bytes(frame).map_err(io::Error::other)?;
        self.consumed += HEADER + length;
        Ok(Some(message))
    }
}
