//! The `modrail` binary.

fn main() -> std::process::ExitCode {
    modrail_cli::main()
}
