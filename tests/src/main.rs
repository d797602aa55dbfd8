//! The `modrail` binary, built here so that cargo tells the tests where it is.

fn main() -> std::process::ExitCode {
    modrail_cli::main()
}
