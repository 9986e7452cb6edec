use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::{Error, Result};

/// Suffixes that promise a format.
const FORMATS: &str = "7z arrow avro bz2 c csv feather gif gz h5 hdf5 html jpeg joblib jpg json jsonl keras \
    mat nc npy npz ods onnx orc parquet pdf pickle pkl png pt pth rds safetensors svg tar toml tsv xls \
    xlsb xlsm xlsx xml xz yaml yml zip zst";
/// The system follows no more symbolic links than this either.
const MOST_LINKS: usize = 40;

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

    /// Checks that a name promises none but one of the formats whose suffixes are `own`.
    ///
    /// # Errors
    /// If it has the suffix of another format.
    pub fn check_suffix(path: &Path, own: &[&str]) -> Result<()> {
        let suffix = path.extension().unwrap_or_default();
        let suffix = suffix.to_string_lossy().to_lowercase();
        if suffix == "gz" && own.contains(&"gz") {
            return Self::check_suffix(&path.with_extension(""), own);
        }
        if own.contains(&&*suffix) || !FORMATS.split(' ').any(|format| format == suffix) {
            return Ok(());
        }
        let cure = format!(
            "it cannot be written as .{suffix}, so name it .{}",
            own.join(" or .")
        );
        Err(Error::invalid("the output", path.display(), cure))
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
                unless_unsupported(file.as_file().sync_all())?;
                match file.persist(&target) {
                    Ok(_) => Ok(()),
                    // A file that is mounted into a container can only be written in place.
                    Err(failure) if failure.error.kind() == io::ErrorKind::ResourceBusy => {
                        fs::copy(failure.file.path(), target).map(drop)
                    }
                    Err(failure) => Err(failure.error),
                }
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
        // Through a symbolic link, it is the file behind it that is written, even a new one.
        let mut target = std::path::absolute(&self.path)?;
        for _ in 0..MOST_LINKS {
            let Ok(behind) = fs::read_link(&target) else {
                break;
            };
            target = target.with_file_name(behind);
        }
        let folder = target.parent().unwrap_or(&target);
        // Unlike tempfile's own way, this gives the usual permissions and errors without the
        // temporary name.
        let file = tempfile::Builder::new()
            .prefix(".resdag")
            .make_in(folder, |path| File::create_new(path))?;
        if target.exists() {
            let earlier = File::options().write(true).open(&target)?;
            let permissions = earlier.metadata()?.permissions();
            unless_unsupported(file.as_file().set_permissions(permissions))?;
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

/// Some network file systems can neither sync nor set permissions, and still keep what is written.
fn unless_unsupported(outcome: io::Result<()>) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, Unsupported};
    match outcome {
        Err(error) if matches!(error.kind(), Unsupported | InvalidInput) => Ok(()),
        outcome => outcome,
    }
}
