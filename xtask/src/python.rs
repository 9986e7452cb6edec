//! Virtual environments, and the ways to get the Python package into one.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::process::{output, run, target, without_cargo_variables};

/// Makes a virtual environment unless it exists, and returns its interpreter.
pub fn create(folder: &Path) -> Result<PathBuf> {
    let python = folder.join(if cfg!(windows) {
        "Scripts/python.exe"
    } else {
        "bin/python"
    });
    if !python.exists() {
        run(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
    }
    Ok(python)
}

fn pip_install(python: &Path) -> Command {
    let mut command = without_cargo_variables(Command::new(python));
    command.args(["-m", "pip", "install", "--quiet"]);
    command
}

/// The interpreter of a virtual environment in the build folder, with the packages in
/// `requirements` installed.
pub fn environment(name: &str, requirements: &str) -> Result<PathBuf> {
    let python = create(&target().join(name))?;
    run(pip_install(&python).args(["--requirement", requirements]))?;
    Ok(python)
}

/// Installs a release build of the package as it is now. The environment must already have NumPy.
pub fn install_resdag(python: &Path) -> Result<()> {
    run(pip_install(python).args(["--force-reinstall", "--no-deps", "./resdag-py"]))
}

/// Lays the package out in an environment, around the extension module that cargo has left in
/// `binaries`. maturin would compile the library once more, since it asks for other features than
/// the tests do.
pub fn place_resdag(python: &Path, binaries: &Path) -> Result<()> {
    let query = "import sysconfig; print(sysconfig.get_path('platlib'))";
    let site_packages = output(Command::new(python).args(["-c", query]))?;
    let package = Path::new(site_packages.trim_end()).join("resdag_rs");
    if package.exists() {
        fs::remove_dir_all(&package)?;
    }
    copy_folder(Path::new("resdag-py/python/resdag_rs"), &package)?;
    let library = binaries.join(format!("{DLL_PREFIX}_native{DLL_SUFFIX}"));
    fs::copy(library, package.join("_native.abi3.so"))?;
    Ok(())
}

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let copy = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_folder(&entry.path(), &copy)?;
        } else {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}
