//! The process's recording file.

use std::fs::{self, File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufReader, BufWriter, Seek, SeekFrom, Write};
use std::path::{self, Path, PathBuf};

use crate::recording::{
    Call, EXTENSION, Encoder, Entry, INCOMPLETE, Link, ReadError, Reader, STATUS_OFFSET,
};
use crate::secrets::Secrets;

/// Rewriting may cost this much in all, and beyond that as much as the file has grown to.
const FREE_REWRITE_BYTES: u64 = 2 << 20;

pub(super) struct Sink {
    path: PathBuf,
    file: File,
    encoder: Encoder,
    buffer: Vec<u8>,
    /// Of the calls, without the header.
    bytes: u64,
    max_bytes: u64,
    rewritten_bytes: u64,
    /// The file may hold a secret that was learned after it was written.
    stale: bool,
    /// There may be no later chance to rewrite.
    hurried: bool,
}

impl Sink {
    pub fn create(dir: &Path, max_bytes: u64) -> io::Result<Sink> {
        fs::create_dir_all(dir)?;
        // Process ids repeat, in containers above all.
        let unique = RandomState::new().hash_one(0) as u32;
        let name = format!("{}-{unique:08x}.{EXTENSION}", std::process::id());
        // The program may change its directory.
        let path = path::absolute(dir.join(name))?;
        Ok(Sink {
            file: begin_file(&path)?,
            path,
            encoder: Encoder::default(),
            buffer: Vec::new(),
            bytes: 0,
            max_bytes,
            rewritten_bytes: 0,
            stale: false,
            hurried: false,
        })
    }

    /// One write with no buffer behind it, so that a process that is killed loses nothing.
    pub fn append(
        &mut self,
        calls: &mut [Call],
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
        let bytes = self.bytes + self.buffer.len() as u64;
        if bytes > self.max_bytes {
            return Err(io::Error::other("the file has reached its size limit"));
        }
        self.file.write_all(&self.buffer)?;
        self.bytes = bytes;
        Ok(self.buffer.len())
    }

    /// Rewrites the file without the secrets that are new, unless that has been done too often.
    pub fn catch_up(&mut self, secrets: &Secrets) -> io::Result<()> {
        self.stale |= secrets.take_news() && self.bytes > 0;
        if self.stale && (self.hurried || self.rewritten_bytes <= FREE_REWRITE_BYTES + self.bytes) {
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
        self.catch_up(secrets)
    }

    /// Marks the recording as incomplete, and empties it if a secret cannot be taken out.
    pub fn abandon(&mut self, secrets: &Secrets) {
        _ = self.hurry(secrets);
        if self.stale {
            _ = self.file.set_len(STATUS_OFFSET as u64 + 1);
        }
        let status = self.file.seek(SeekFrom::Start(STATUS_OFFSET as u64));
        _ = status.and_then(|_| self.file.write_all(&[INCOMPLETE]));
    }

    fn rewrite(&mut self, secrets: &Secrets) -> io::Result<()> {
        let scratch = self.path.with_extension("tmp");
        let copied = self.copy_scrubbed(&scratch, secrets);
        let renamed = copied.and_then(|copy| fs::rename(&scratch, &self.path).map(|()| copy));
        (self.file, self.encoder) = renamed.inspect_err(|_| _ = fs::remove_file(&scratch))?;
        self.rewritten_bytes += self.bytes;
        self.stale = false;
        Ok(())
    }

    fn copy_scrubbed(&self, to: &Path, secrets: &Secrets) -> io::Result<(File, Encoder)> {
        let mut reader =
            Reader::new(BufReader::new(File::open(&self.path)?)).map_err(io::Error::other)?;
        let mut copy = BufWriter::new(begin_file(to)?);
        let (mut encoder, mut frames) = (Encoder::default(), Vec::new());
        while let Some(entry) = reader.next_entry(true) {
            frames.clear();
            match entry {
                Ok(Entry::Call(mut call)) => {
                    secrets.scrub(&mut call);
                    encoder.encode(&call, &mut frames);
                }
                Ok(Entry::Link(link)) => encoder.encode_link(&link, &mut frames),
                // A write that failed leaves half a frame.
                Err(ReadError::CutOff) => break,
                Err(error) => return Err(io::Error::other(error)),
            }
            copy.write_all(&frames)?;
        }
        Ok((copy.into_inner()?, encoder))
    }
}

fn begin_file(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(path)?;
    file.write_all(&Encoder::header())?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_reached_its_limit_reads_as_incomplete() {
        let sample = include_bytes!("../../tests/samples/version1.rec");
        let call = Reader::new(&sample[..]).unwrap().next().unwrap().unwrap();
        let (dir, secrets) = (tempfile::tempdir().unwrap(), Secrets::new([].iter()));
        let mut sink = Sink::create(dir.path(), 2000).unwrap();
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
