//! One recording file.

use std::borrow::Borrow;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufReader, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::process;
use super::window::Window;
use crate::recording::spool::SCRATCH;
use crate::recording::{
    Call, Encoder, Entry, INCOMPLETE, Link, ReadError, Reader, STATUS_OFFSET, Signature, lanes,
};
use crate::secrets::Secrets;

/// Rewriting may cost this much in all, and beyond that as much as the file has grown to.
const FREE_REWRITE_BYTES: u64 = 2 << 20;
/// A file up to this size is read whole, to see whether it needs rewriting.
const MAX_SEARCHED_BYTES: u64 = 10 << 20;
/// Most processes write less, which is not worth a mapping.
const UNMAPPED_BYTES: u64 = 256 << 10;
const LARGE_WRITE_BYTES: u64 = 128 << 10;

pub(super) const HEADER_BYTES: u64 = STATUS_OFFSET as u64 + 1;

pub(super) struct Sink {
    path: PathBuf,
    file: File,
    window: Option<Window>,
    /// From this size on, it tries to map the file.
    map_from: u64,
    encoder: Encoder,
    buffer: Vec<u8>,
    /// The size of the calls, without the header.
    pub bytes: u64,
    max_bytes: u64,
    rewritten_bytes: u64,
    /// The file may hold a secret that was learned after it was written.
    pub stale: bool,
    /// There may be no later chance to rewrite.
    hurried: bool,
}

impl Sink {
    /// `encoder` has defined nothing yet.
    pub fn create(path: PathBuf, encoder: Encoder, max_bytes: u64) -> io::Result<Sink> {
        Ok(Sink {
            file: begin_file(&path)?,
            window: None,
            map_from: UNMAPPED_BYTES,
            path,
            encoder,
            buffer: Vec::new(),
            bytes: 0,
            max_bytes,
            rewritten_bytes: 0,
            stale: false,
            hurried: false,
        })
    }

    /// The calls are with the kernel at once, so a process that is killed loses nothing.
    pub fn append(
        &mut self,
        calls: &mut [Call<impl Borrow<Arc<Signature>>>],
        links: &[Link],
        secrets: &Secrets,
    ) -> io::Result<usize> {
        self.catch_up(secrets)?;
        self.buffer.clear();
        for call in calls {
            secrets.scrub(call);
            self.encoder.encode(call, &mut self.buffer);
        }
        for link in links {
            self.encoder.encode_link(link, &mut self.buffer);
        }
        if self
            .window
            .as_mut()
            .is_some_and(|window| window.append(&self.buffer))
        {
            self.bytes += self.buffer.len() as u64;
            return Ok(self.buffer.len());
        }
        self.unmap()?;
        self.write(&[])?;
        if self.bytes >= self.map_from && !self.hurried {
            self.window = Window::open(&self.file, HEADER_BYTES + self.bytes, self.max_bytes);
            if self.window.is_none() {
                self.map_from = self.bytes + UNMAPPED_BYTES;
                self.file.set_len(HEADER_BYTES + self.bytes)?;
            }
        }
        Ok(self.buffer.len())
    }

    /// Cuts off the zeros that a window has added.
    fn unmap(&mut self) -> io::Result<()> {
        if self.window.take().is_some() {
            self.file.set_len(HEADER_BYTES + self.bytes)?;
            self.file.seek(SeekFrom::End(0))?;
        }
        Ok(())
    }

    /// The frames in `lanes` are by siblings of its encoder.
    pub fn append_lanes(&mut self, lanes: &[&[u8]], dropped: u64) -> io::Result<()> {
        self.buffer.clear();
        self.encoder.define(&mut self.buffer);
        if dropped > 0 {
            self.encoder.encode_dropped(dropped, &mut self.buffer);
        }
        self.buffer.append(&mut lanes::head(lanes));
        self.write(lanes)
    }

    /// Writes the buffer, and then `rest`.
    fn write(&mut self, rest: &[&[u8]]) -> io::Result<()> {
        let added = (rest.iter()).fold(self.buffer.len(), |sum, part| sum + part.len()) as u64;
        let bytes = self.bytes + added;
        if bytes > self.max_bytes {
            return Err(io::Error::other("the file has reached its size limit"));
        }
        if added >= LARGE_WRITE_BYTES {
            process::reserve(&self.file, HEADER_BYTES + self.bytes, added);
        }
        let mut written = self.file.write_all(&self.buffer);
        for part in rest {
            written = written.and_then(|()| self.file.write_all(part));
        }
        if let Err(error) = written {
            // Part of a behaviour would be taken for all of it.
            _ = self.file.set_len(HEADER_BYTES + self.bytes);
            return Err(error);
        }
        self.bytes = bytes;
        Ok(())
    }

    /// Rewrites the file without the secrets that are new, unless that has been done too often.
    pub fn catch_up(&mut self, secrets: &Secrets) -> io::Result<()> {
        self.stale |= secrets.take_news() && self.bytes > 0;
        self.rewrite_if_stale(secrets, self.hurried)
    }

    pub fn rewrite_if_stale(&mut self, secrets: &Secrets, at_any_cost: bool) -> io::Result<()> {
        if self.stale && (at_any_cost || self.rewritten_bytes <= FREE_REWRITE_BYTES + self.bytes) {
            self.rewrite(secrets)?;
        }
        if secrets.overflowed() {
            return Err(io::Error::other(
                "there are too many secrets to keep track of",
            ));
        }
        Ok(())
    }

    /// From now on, no rewrite is put off.
    pub fn hurry(&mut self, secrets: &Secrets) -> io::Result<()> {
        self.hurried = true;
        self.unmap()?;
        self.catch_up(secrets)
    }

    /// Marks the recording as incomplete, and empties it if a secret cannot be taken out.
    pub fn abandon(&mut self, secrets: &Secrets) {
        _ = self.hurry(secrets);
        if self.stale {
            _ = self.file.set_len(HEADER_BYTES);
        }
        let status = self.file.seek(SeekFrom::Start(STATUS_OFFSET as u64));
        _ = status.and_then(|_| self.file.write_all(&[INCOMPLETE]));
    }

    fn rewrite(&mut self, secrets: &Secrets) -> io::Result<()> {
        self.unmap()?;
        self.rewritten_bytes += self.bytes;
        if may_have_secret(&self.path, secrets)? {
            let mut encoder = self.encoder.sibling();
            self.file = rewrite(&self.path, &mut encoder, secrets)?;
            self.encoder = encoder;
            self.bytes = self.file.stream_position()? - HEADER_BYTES;
        }
        self.stale = false;
        Ok(())
    }
}

/// A quick test that errs towards yes.
pub(super) fn may_have_secret(path: &Path, secrets: &Secrets) -> io::Result<bool> {
    Ok(fs::metadata(path)?.len() > MAX_SEARCHED_BYTES || secrets.may_be_in(&fs::read(path)?, true))
}

/// Replaces the file with a scrubbed copy in one step, and returns that, open at its end.
pub(super) fn rewrite(path: &Path, encoder: &mut Encoder, secrets: &Secrets) -> io::Result<File> {
    let scratch = path.with_extension(SCRATCH);
    let copied = copy_scrubbed(path, &scratch, encoder, secrets);
    let renamed = copied.and_then(|copy| fs::rename(&scratch, path).map(|()| copy));
    renamed.inspect_err(|_| _ = fs::remove_file(&scratch))
}

fn copy_scrubbed(
    from: &Path,
    to: &Path,
    encoder: &mut Encoder,
    secrets: &Secrets,
) -> io::Result<File> {
    let mut reader = Reader::new(BufReader::new(File::open(from)?)).map_err(io::Error::other)?;
    let (mut copy, mut frames) = (BufWriter::new(begin_file(to)?), Vec::new());
    while let Some(entry) = reader.next_entry(true) {
        frames.clear();
        match entry {
            Ok(Entry::Call(mut call)) => {
                secrets.scrub(&mut call);
                encoder.encode(&call, &mut frames);
            }
            Ok(Entry::Link(link)) => encoder.encode_link(&link, &mut frames),
            Ok(Entry::Dropped(count)) => encoder.encode_dropped(count, &mut frames),
            // A write that failed leaves half a frame.
            Err(ReadError::CutOff) => break,
            Err(error) => return Err(io::Error::other(error)),
        }
        copy.write_all(&frames)?;
    }
    Ok(copy.into_inner()?)
}

fn begin_file(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.read(true).write(true).create_new(true).open(path)?;
    file.write_all(&Encoder::header())
        .inspect_err(|_| _ = fs::remove_file(path))?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_reached_its_limit_reads_as_incomplete() {
        let sample = include_bytes!("../../tests/samples/version4.rec");
        let call = Reader::new(&sample[..]).unwrap().next().unwrap().unwrap();
        let (dir, secrets) = (tempfile::tempdir().unwrap(), Secrets::for_messages());
        let mut sink = Sink::create(dir.path().join("calls"), Encoder::default(), 2000).unwrap();
        let mut written = 0;
        while sink.append(&mut [call.clone()], &[], &secrets).is_ok() {
            written += 1;
        }
        sink.abandon(&secrets);

        let bytes = fs::read(&sink.path).unwrap();
        let mut read: Vec<_> = Reader::new(&bytes[..]).unwrap().collect();
        assert!(matches!(read.pop(), Some(Err(ReadError::Incomplete))));
        assert!(written > 0 && read.len() == written && read.iter().all(Result::is_ok));
    }
}
