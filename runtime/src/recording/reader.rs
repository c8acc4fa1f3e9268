//! Reads a recording call by call.

use std::fmt;
use std::io::{self, BufRead, Read};

use super::decode::{Decoder, Input};
use super::format::{COMPLETE, INCOMPLETE, MAGIC, MAX_FRAME_BYTES, STATUS_OFFSET, VERSION, frame};
use super::{Call, Entry, Link, lanes};

/// Why a recording could not be read to its end. The calls that came before the error are sound.
#[derive(Debug)]
pub enum ReadError {
    NotARecording,
    Newer {
        found: u32,
        supported: u32,
    },
    /// The file ends in the middle of a call.
    CutOff,
    Damaged,
    /// The recorder stopped early: it reached its size limit, or a write failed.
    Incomplete,
    Io(io::Error),
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotARecording => f.write_str("the file is not a recording"),
            Self::Newer { found, supported } => write!(
                f,
                "the recording has format version {found}, and this build reads version {supported}"
            ),
            Self::CutOff => f.write_str("the recording is cut off"),
            Self::Damaged => f.write_str("the recording is damaged"),
            Self::Incomplete => f.write_str(
                "the recording is incomplete: it reached the size limit, or a write failed",
            ),
            Self::Io(error) => write!(f, "the recording cannot be read: {error}"),
        }
    }
}

impl std::error::Error for ReadError {}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::CutOff,
            _ => Self::Io(error),
        }
    }
}

/// The calls of one recording. It ends after the first error.
#[derive(Debug)]
pub struct Reader<R> {
    source: R,
    decoder: Decoder,
    frame: Vec<u8>,
    /// The frames that were in the last frame of lanes, and how many of those bytes are left.
    merged: (Vec<u8>, usize),
    dropped: u64,
    incomplete: bool,
    ended: bool,
}

impl<R: BufRead> Reader<R> {
    /// Checks the header.
    pub fn new(mut source: R) -> Result<Self, ReadError> {
        let mut header = Vec::new();
        (&mut source)
            .take(STATUS_OFFSET as u64 + 1)
            .read_to_end(&mut header)?;
        if header
            .iter()
            .zip(MAGIC)
            .any(|(found, magic)| found != magic)
        {
            return Err(ReadError::NotARecording);
        }
        let Some(&[a, b, c, d, status]) = header.get(MAGIC.len()..) else {
            return Err(ReadError::CutOff);
        };
        match (u32::from_le_bytes([a, b, c, d]), status) {
            (VERSION, COMPLETE | INCOMPLETE) => Ok(Self {
                source,
                decoder: Decoder::default(),
                frame: Vec::new(),
                merged: (Vec::new(), 0),
                dropped: 0,
                incomplete: status == INCOMPLETE,
                ended: false,
            }),
            (found, _) if found > VERSION => Err(ReadError::Newer {
                found,
                supported: VERSION,
            }),
            _ => Err(ReadError::Damaged),
        }
    }

    fn frame_length(&mut self) -> Result<usize, ReadError> {
        let mut digits = [0x80; 5];
        for digit in &mut digits {
            self.source.read_exact(std::slice::from_mut(digit))?;
            if *digit < 0x80 {
                break;
            }
        }
        match Input(&digits).number() {
            Some(length @ ..=MAX_FRAME_BYTES) => Ok(length as usize),
            _ => Err(ReadError::Damaged),
        }
    }

    /// Returns whether there was one.
    fn read_frame(&mut self) -> Result<bool, ReadError> {
        self.frame.clear();
        if let (frames, left @ 1..) = &mut self.merged {
            let mut rest = Input(&frames[frames.len() - *left..]);
            (self.frame).extend_from_slice(rest.bytes().ok_or(ReadError::Damaged)?);
            *left = rest.0.len();
            return Ok(true);
        }
        // A process that was killed leaves zeros after its last frame.
        if matches!(self.source.fill_buf()?, [] | [0, ..]) {
            return Ok(false);
        }
        let length = self.frame_length()?;
        // A damaged length must not decide how much is allocated.
        let mut source = (&mut self.source).take(length as u64);
        match source.read_to_end(&mut self.frame)? < length {
            true => Err(ReadError::CutOff),
            false => Ok(true),
        }
    }

    fn read_entry(&mut self, wants_calls: bool) -> Result<Option<Entry>, ReadError> {
        while self.read_frame()? {
            if let [frame::LANES, lanes @ ..] = &self.frame[..] {
                self.merged.0 = lanes::merged(Input(lanes)).ok_or(ReadError::Damaged)?;
                self.merged.1 = self.merged.0.len();
                continue;
            }
            let decoded = self.decoder.frame(&self.frame, wants_calls);
            if let Some(entry) = decoded.ok_or(ReadError::Damaged)? {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    pub(crate) fn next_entry(&mut self, wants_calls: bool) -> Option<Result<Entry, ReadError>> {
        if self.ended {
            return None;
        }
        let next = self.read_entry(wants_calls).transpose();
        self.ended = !matches!(next, Some(Ok(_)));
        match next {
            None | Some(Err(ReadError::CutOff)) if self.incomplete => {
                Some(Err(ReadError::Incomplete))
            }
            next => next,
        }
    }

    /// How many behaviours the recorder had dropped, up to the last call that was read.
    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    /// The links in place of the calls, which are passed over without being decoded.
    pub fn links(mut self) -> impl Iterator<Item = Result<Link, ReadError>> {
        std::iter::from_fn(move || self.next_entry(false)).filter_map(|entry| match entry {
            Ok(Entry::Link(link)) => Some(Ok(link)),
            Ok(_) => None,
            Err(error) => Some(Err(error)),
        })
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Call, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.next_entry(true)? {
                Ok(Entry::Call(call)) => return Some(Ok(call)),
                Ok(Entry::Link(_)) => {}
                Ok(Entry::Dropped(count)) => self.dropped = self.dropped.saturating_add(count),
                Err(error) => return Some(Err(error)),
            }
        }
    }
}
