//! The `resdag` binary.

fn main() -> std::process::ExitCode {
    resdag_cli::run()
}
