use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::{Error, Result};

/// A file that is replaced whole or not at all: the content goes to a temporary file beside it,
/// which is then renamed. A device or a pipe is written in place.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
}

impl OutputFile {
    /// Checks that `path` can be written, without changing it, so that long work need not be lost
    /// to a mistyped path.
    ///
    /// # Errors
    /// If it is a folder or read-only, or its folder is missing or read-only.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let output = Self {
            path: path.as_ref().into(),
        };
        if !output.is_stream() {
            output.temporary().map_err(|cause| output.error(cause))?;
        }
        Ok(output)
    }

    /// The path as given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Replaces the file by what `write` writes.
    ///
    /// # Errors
    /// Those of `write` and of the file system. An earlier file then stays as it was.
    pub fn write_with(
        self,
        write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
    ) -> Result<()> {
        let fill = |file: &File| {
            let mut writer = BufWriter::new(file);
            write(&mut writer).and_then(|()| writer.flush())
        };
        let outcome = if self.is_stream() {
            File::options()
                .append(true)
                .open(&self.path)
                .and_then(|file| fill(&file))
        } else {
            self.temporary().and_then(|(file, target)| {
                fill(file.as_file())?;
                file.as_file().sync_all()?;
                file.persist(target)
                    .map(drop)
                    .map_err(|failure| failure.error)
            })
        };
        outcome.map_err(|cause| self.error(cause))
    }

    fn is_stream(&self) -> bool {
        // These name an open descriptor, whose file may already hold the output of others.
        let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"]
            .iter()
            .any(|start| self.path.starts_with(start));
        is_descriptor
            || fs::metadata(&self.path)
                .is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
    }

    /// A temporary file, and the path to rename it to.
    fn temporary(&self) -> io::Result<(tempfile::NamedTempFile, PathBuf)> {
        // Through a symbolic link, it is the file behind it that is replaced.
        let target = fs::canonicalize(&self.path).or_else(|_| std::path::absolute(&self.path))?;
        let folder = target.parent().unwrap_or(&target);
        // Unlike tempfile's own way, this gives the usual permissions and errors without the
        // temporary name.
        let file = tempfile::Builder::new()
            .prefix(".resdag")
            .make_in(folder, |path| File::create_new(path))?;
        if target.exists() {
            let earlier = File::options().write(true).open(&target)?;
            file.as_file()
                .set_permissions(earlier.metadata()?.permissions())?;
        }
        Ok((file, target))
    }

    fn error(&self, cause: io::Error) -> Error {
        Error::Io {
            action: "write",
            path: self.path.clone(),
            cause,
        }
    }
}
