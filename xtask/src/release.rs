//! `cargo xtask release-check`: the checks that each need a build of their own. Every way to
//! install resdag must give a forecast outside the checkout, and the whole manual must run there.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::ci::BLAS_ALONE;
use crate::manual::{self, Lines, Manual};
use crate::process::{cargo, output, run, target};
use crate::{platforms, python, sources};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const LIBRARIES: [&str; 6] = [
    "resdag-core",
    "resdag-faer",
    "resdag-blas",
    "resdag",
    "resdag-table",
    "resdag-plot",
];
/// A model that works is valid for hundreds of steps, and one that does not for about ten.
const LEAST_VALID_STEPS: u64 = 100;

/// A folder outside the checkout, with a copy of the sources as a repository of its own.
struct Site(tempfile::TempDir);

pub fn check() -> Result<()> {
    run(&mut cargo(&format!("test {BLAS_ALONE}")))?;
    let site = Site::new()?;
    site.command_from_git("faer", "")?;
    site.command_from_git("blas", "--features blas")?;
    site.unpack_crates()?;
    site.command_from_crates()?;
    site.program_on("faer")?;
    site.program_on("blas")?;
    let python = site.wheel()?;
    let manual = Manual {
        sources: &site.path("source"),
        binaries: &site.path("installed/bin"),
        python: &python,
        lines: Lines::All {
            builds: &builds(),
            install_root: &site.path("installed"),
        },
    };
    manual.run()?;
    for one_case in ["xtask bench Cholesky", "xtask bench --survey short"] {
        run(&mut site.cargo("source", one_case))?;
    }
    platforms::check()
}

/// The build folder. It is kept between runs, so that the dependencies are built once.
fn builds() -> PathBuf {
    target().join("release-check")
}

fn check_skill(valid_steps: Option<u64>, printed: &str) -> Result<()> {
    ensure!(
        valid_steps >= Some(LEAST_VALID_STEPS),
        "the forecast is poor: {printed}"
    );
    Ok(())
}

/// Runs a program that prints its valid steps.
fn check_program(program: &mut Command) -> Result<()> {
    let printed = output(program)?;
    check_skill(
        printed
            .split_whitespace()
            .find_map(|word| word.parse().ok()),
        &printed,
    )
}

impl Site {
    fn new() -> Result<Self> {
        let site = Self(tempfile::tempdir()?);
        sources::copy_to(&site.path("source"))?;
        Ok(site)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn cargo(&self, folder: &str, arguments: &str) -> Command {
        let mut command = cargo(arguments);
        command
            .current_dir(self.path(folder))
            .env("CARGO_TARGET_DIR", builds());
        command.env("CARGO_INSTALL_ROOT", self.path("installed"));
        command
    }

    fn command_from_git(&self, backend: &str, features: &str) -> Result<()> {
        let url = format!("file://{}", self.path("source").display());
        run(self
            .cargo(
                "",
                &format!("install --quiet --locked --force resdag-cli {features} --git"),
            )
            .arg(url))?;
        self.forecast(backend)
    }

    /// Unpacks what would be published, and has cargo take it in place of the registry's.
    fn unpack_crates(&self) -> Result<()> {
        run(&mut self.cargo("source", "package --quiet --locked --workspace --no-verify"))?;
        fs::create_dir_all(self.path("crates/.cargo"))?;
        let mut patches = String::from("[patch.crates-io]\n");
        for name in LIBRARIES.into_iter().chain(["resdag-cli"]) {
            let archive = builds().join(format!("package/{name}-{VERSION}.crate"));
            // Cargo's archives carry a fixed time, which would pass for that of an earlier build.
            run(Command::new("tar")
                .arg("-xmf")
                .arg(archive)
                .current_dir(self.path("crates")))?;
            for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
                ensure!(
                    self.path(&format!("crates/{name}-{VERSION}/{file}"))
                        .is_file(),
                    "{name} lacks {file}"
                );
            }
            if LIBRARIES.contains(&name) {
                patches += &format!("{name} = {{ path = \"{name}-{VERSION}\" }}\n");
            }
        }
        Ok(fs::write(self.path("crates/.cargo/config.toml"), patches)?)
    }

    fn command_from_crates(&self) -> Result<()> {
        run(&mut self.cargo(
            "crates",
            &format!("install --quiet --force --path resdag-cli-{VERSION}"),
        ))?;
        self.forecast("faer")
    }

    /// The README's program, in a new crate that has only this backend.
    fn program_on(&self, backend: &str) -> Result<()> {
        let folder = format!("crates/on-{backend}");
        run(&mut self.cargo("crates", &format!("new --quiet --vcs none on-{backend}")))?;
        let dependency = format!(
            "resdag = {{ version = \"{VERSION}\", default-features = false, features = [\"{backend}\"] }}\n"
        );
        let manifest = self.path(&format!("{folder}/Cargo.toml"));
        fs::write(&manifest, fs::read_to_string(&manifest)? + &dependency)?;
        let readme = fs::read_to_string(self.path("source/README.md"))?;
        fs::write(
            self.path(&format!("{folder}/src/main.rs")),
            String::from_iter(manual::blocks(&readme, "rust")),
        )?;
        check_program(&mut self.cargo(&folder, "run --quiet --release"))?;
        let other = if backend == "faer" {
            "openblas"
        } else {
            "faer"
        };
        let packages = output(&mut self.cargo(&folder, "tree --edges normal,build --prefix none"))?;
        ensure!(
            !packages.lines().any(|line| line.starts_with(other)),
            "a build with only {backend} contains {other}"
        );
        Ok(())
    }

    /// Builds the wheel, installs it in a new environment, and runs the package's tests there.
    fn wheel(&self) -> Result<PathBuf> {
        let interpreter = python::create(&self.path("python"))?;
        let python = |words: &str| {
            let mut command = Command::new(&interpreter);
            command
                .args(words.split(' '))
                .current_dir(self.path(""))
                .env("CARGO_TARGET_DIR", builds());
            command
        };
        run(
            python("-m pip wheel --quiet --wheel-dir wheels ./source/resdag-py")
                .env("MATURIN_PEP517_ARGS", "--locked"),
        )?;
        run(&mut python(
            "-m pip install --quiet --no-index --find-links wheels resdag-rs",
        ))?;
        let job = "import resdag_rs as rd; x = rd.generate('lorenz', 3000); \
                   print(rd.valid_steps(rd.fit(x[:2000]).forecast(x[:2000], 1000), x[2000:]))";
        check_program(python("-c").arg(job))?;
        run(&mut python(
            "-m pip install --quiet --requirement source/resdag-py/tests/requirements.txt",
        ))?;
        let mut tests = python("-m pytest --quiet -p no:cacheprovider source/resdag-py/tests");
        run(tests.env("RESDAG", self.path("installed/bin/resdag")))?;
        Ok(interpreter)
    }

    /// From a file to a forecast and its picture, with the installed command.
    fn forecast(&self, backend: &str) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let resdag = |words: &str| {
            let mut command = Command::new(self.path("installed/bin/resdag"));
            output(
                command
                    .args(words.split(' '))
                    .args(["--backend", backend])
                    .current_dir(&folder),
            )
        };
        resdag("generate lorenz --steps 4000 -o data.csv")?;
        let forecast = resdag("forecast data.csv --horizon 50 --plot forecast.png")?;
        ensure!(
            forecast.lines().count() == 51 && is_png(&folder.path().join("forecast.png")),
            "no forecast came"
        );
        let backtest = resdag("evaluate data.csv --horizon 500 --json")?;
        check_skill(
            serde_json::from_str::<serde_json::Value>(&backtest)?["model"]["valid_steps"].as_u64(),
            &backtest,
        )
    }
}

fn is_png(path: &Path) -> bool {
    fs::read(path).is_ok_and(|bytes| bytes.starts_with(b"\x89PNG"))
}
