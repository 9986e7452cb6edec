//! Where results and messages go.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, bail};
use resdag::{OutputFile, Series};
use resdag_table::{Block, TableFormat};

use crate::{Usage, progress};

static IS_SILENT: AtomicBool = AtomicBool::new(false);

/// Makes this process print and write nothing, as every rank but the first must.
pub fn silence() {
    IS_SILENT.store(true, Relaxed);
}

pub fn is_silent() -> bool {
    IS_SILENT.load(Relaxed)
}

/// Writes a message to standard error. Unlike `eprintln!`, it survives a closed pipe.
pub fn say(message: impl Display) {
    if !is_silent() {
        _ = progress::around(|| writeln!(io::stderr(), "{message}"));
    }
}

/// Writes to standard output.
pub fn print_with(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    if is_silent() {
        return Ok(());
    }
    let mut stdout = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    unless_closed(progress::around(|| {
        write(&mut stdout).and_then(|()| stdout.flush())
    }))
}

/// The outcome of writing to standard output. A reader that has gone away is not an error.
pub fn unless_closed(outcome: io::Result<()>) -> Result<()> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

/// Prints a report, as JSON or as text.
pub fn report(as_json: bool, json: &serde_json::Value, text: impl Display) -> Result<()> {
    print_with(|out| {
        if as_json {
            writeln!(out, "{json:#}")
        } else {
            writeln!(out, "{text}")
        }
    })
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// The files that a command uses, so that no output can replace an input or another output.
pub struct Files(Vec<PathBuf>);

fn identity(path: &Path) -> PathBuf {
    // Standard input may be redirected from a file.
    let path = if path == Path::new("-") {
        Path::new("/dev/stdin")
    } else {
        path
    };
    path.canonicalize()
        .or_else(|_| std::path::absolute(path))
        .unwrap_or_else(|_| path.into())
}

impl Files {
    pub fn reading<'a>(inputs: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        Self(inputs.into_iter().map(|path| identity(path)).collect())
    }

    /// Checks an output before the work starts. `suffixes` are those of the formats that it can
    /// have.
    pub fn output(&mut self, path: &Path, suffixes: &[&str]) -> Result<Output> {
        OutputFile::check_suffix(path, suffixes)?;
        if path == Path::new("-") || is_silent() {
            return Ok(Output(None));
        }
        let is_device = path.exists() && !path.is_file();
        if !is_device && self.0.contains(&identity(path)) {
            bail!(Usage(format!(
                "{} is already an input or output of this command; choose another name",
                path.display()
            )));
        }
        self.0.push(identity(path));
        Ok(Output(Some(OutputFile::create(path)?)))
    }

    pub fn model(&mut self, path: &Path) -> Result<Output> {
        self.output(path, &["safetensors"])
    }

    /// The output for a table, which by default is standard output.
    pub fn table(&mut self, path: Option<&Path>) -> Result<Output> {
        self.output(path.unwrap_or(Path::new("-")), &TableFormat::SUFFIXES)
    }
}

/// A file, or standard output.
pub struct Output(Option<OutputFile>);

impl Output {
    pub fn path(&self) -> Option<&Path> {
        self.0.as_ref().map(OutputFile::path)
    }

    pub fn write_with(self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        match self.0 {
            None => print_with(write),
            Some(file) => match file.write_with(|writer| write(writer)) {
                Err(resdag::Error::Io { cause, .. })
                    if cause.kind() == io::ErrorKind::BrokenPipe =>
                {
                    Ok(())
                }
                outcome => Ok(outcome?),
            },
        }
    }

    pub fn write_bytes(self, bytes: &[u8]) -> Result<()> {
        self.write_with(|out| out.write_all(bytes))
    }

    pub fn write_table(self, series: &Series) -> Result<()> {
        self.write_blocks(&[series.into()])
    }

    /// The format that the file's name asks for.
    pub fn table_format(&self) -> TableFormat {
        self.path().map(TableFormat::of).unwrap_or_default()
    }

    pub fn write_blocks(self, blocks: &[Block<'_>]) -> Result<()> {
        let format = self.table_format();
        self.write_with(|out| format.write(out, blocks))
    }
}
