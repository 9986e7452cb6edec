use std::path::PathBuf;
use std::process::{Command, Output};

/// With these options, `states` prints the columns as it read them.
pub const ECHO: &str = "--cell ngrc --delays 1 --degree 1 --cumulative --no-constant --scaler none";

/// An empty folder to run commands in.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A folder with 400 rows of x, y and z in `lorenz.csv`.
    pub fn with_lorenz() -> Self {
        let folder = Self::new();
        folder.ok("generate lorenz --steps 400 -o lorenz.csv");
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_resdag"));
        command
            .args(words.split_whitespace())
            .current_dir(self.0.path());
        command
    }

    /// Runs a shell script that can call the binary by its name.
    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Output {
        let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_resdag"))
            .parent()
            .unwrap();
        let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command
            .args(["-c", script])
            .env("PATH", path)
            .env("OPENBLAS_NUM_THREADS", "1")
            .current_dir(self.0.path());
        command.output().unwrap()
    }

    pub fn run(&self, words: &str) -> Output {
        self.command(words).output().unwrap()
    }

    /// What a command that must succeed prints.
    #[track_caller]
    pub fn ok(&self, words: &str) -> String {
        let output = self.run(words);
        assert!(
            output.status.success(),
            "{words}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, words: &str) -> serde_json::Value {
        serde_json::from_str(&self.ok(&format!("{words} --json"))).unwrap()
    }

    /// The command exits with `status` and a message that holds all of `phrases`.
    #[track_caller]
    pub fn fails(&self, words: &str, status: i32, phrases: &[&str]) {
        let output = self.run(words);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            phrases.iter().all(|phrase| message.contains(phrase)),
            "{words}: {message}"
        );
        assert_eq!(output.status.code(), Some(status), "{words}: {message}");
    }
}

/// The numbers in CSV with a header.
pub fn numbers(csv: &str) -> Vec<f64> {
    csv.lines()
        .skip(1)
        .flat_map(|line| line.split(','))
        .map(|cell| cell.parse().unwrap())
        .collect()
}

/// The CSV of `predict` or `stream`, without the columns that they add after the outputs.
pub fn unmarked(csv: &str) -> String {
    let header = csv.lines().next().unwrap().split(',');
    let kept = header
        .take_while(|name| !["surprise", "warm_up"].contains(name))
        .count();
    let cut = |line: &str| Vec::from_iter(line.split(',').take(kept)).join(",") + "\n";
    csv.lines().map(cut).collect()
}

#[track_caller]
pub fn assert_numbers(csv: &str, expected: &[f64], tolerance: f64) {
    let found = numbers(csv);
    assert!(
        found.len() == expected.len()
            && found
                .iter()
                .zip(expected)
                .all(|(a, b)| (a - b).abs() <= tolerance),
        "{csv}"
    );
}

/// A version 1 `.npy` file.
pub fn npy(dtype: &str, is_fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!(
        "{:<117}\n",
        format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': {shape}, }}")
    );
    [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), data].concat()
}
