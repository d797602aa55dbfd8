//! Backlogs, readers that do not read, and services that block.

use std::io::Read;
use std::process::Stdio;

use modrail_tests::rpc::Client;
use modrail_tests::{eventually, procfs};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::{MCP_SERVER, assert_has, machine, machine_with};

const GO: [&str; 4] = ["--plugin-dir", "../mod", "-p", "/go"];
const LONG_ANSWER: &str = "on('command.run', () => ({ text: 'x'.repeat(1e6) }));";

#[test]
fn a_backlog_slows_a_mods_calls_and_loses_none() {
    let machine = machine_with(
        "on('command.run', async ($) => {
           const lengths = await Promise.all(Array.from({ length: 400 }, () => $.fs.read('data').then((text) => text.length)));
           return { text: String(lengths.filter((length) => length === 1e6).length) };
         });",
    );
    machine.scratch.write("workspace/data", "x".repeat(1_000_000));
    let mut host = machine.stream(&["--plugin-dir", "../mod", "--allow-all"]);
    assert_eq!(host.ask("/go").as_deref(), Ok("400"));
    let peak = procfs::count(host.child.id(), "VmHWM");
    assert!(peak < 200 << 10, "the host held {peak} KiB of the 400 MB");
}

#[test]
fn output_waits_for_a_slow_reader_and_its_loss_is_a_failure() {
    let machine = machine_with(LONG_ANSWER);
    let (mut reader, writer) = std::io::pipe().unwrap();
    rustix::io::ioctl_fionbio(&writer, true).unwrap();
    let mut child = machine.command(&GO).stdout(writer).spawn().unwrap();
    eventually("the pipe is full", || rustix::io::ioctl_fionread(&reader).unwrap() >= 1 << 16);
    assert_eq!(reader.read_to_end(&mut Vec::new()).unwrap(), 1_000_001);
    assert_eq!(child.wait().unwrap().code(), Some(0));

    let full_disk = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let output = machine.command(&GO).stdout(full_disk).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_has(&String::from_utf8(output.stderr).unwrap(), "some output could not be written");
}

#[test]
fn sigterm_ends_a_run_whose_output_is_not_read() {
    let machine = machine_with(LONG_ANSWER);
    let mut child = machine.command(&GO).stdout(Stdio::piped()).spawn().unwrap();
    let output = child.stdout.take().unwrap();
    eventually("the pipe is full", || rustix::io::ioctl_fionread(&output).unwrap() >= 1 << 16);
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn the_proxy_holds_a_flood_back_at_its_source_and_ends_on_sigterm() {
    let machine = machine();
    let mut client = Client::proxy(&machine, &[], MCP_SERVER);
    let log = json!({ "jsonrpc": "2.0", "method": "notifications/message", "params": { "data": "x".repeat(1 << 20) } });
    client.begin(
        "tools/call",
        json!({ "name": "t", "_meta": { "noise": format!("{log}\n"), "times": 1000 } }),
    );
    let proxy = client.child.id();
    eventually("the flood has filled the queues", || procfs::count(proxy, "VmRSS") > 100 << 10);
    let server = machine.scratch.read("workspace/server").unwrap().parse().unwrap();
    kill_process(Pid::from_child(&client.child), Signal::TERM).unwrap();
    let mut peak = 0;
    eventually("the proxy has ended", || {
        peak = peak.max(procfs::count(proxy, "VmHWM"));
        client.child.try_wait().unwrap().is_some()
    });
    assert!(peak < 256 << 10, "it held {peak} KiB");
    assert!(!client.child.wait().unwrap().success());
    eventually("the server has ended", || procfs::has_ended(server));
}

#[test]
fn a_blocked_audit_file_does_not_stop_the_watchdog() {
    let machine = machine_with(
        "on('command.run', async ($) => {
           for (let i = 0; i < 2000; i++) $.fs.exists('a');
           await new Promise((resolve) => setTimeout(resolve, 300));
           Array(2 ** 32 - 1).reverse();
         });",
    );
    let audit = machine.scratch.path("audit");
    assert!(machine.program("mkfifo").arg(&audit).status().unwrap().success());
    let _never_read = std::fs::File::options().read(true).write(true).open(&audit).unwrap();
    let mut host =
        machine.stream(&["--plugin-dir", "../mod", "--allow-all", "--audit", "../audit"]);
    assert_has(&host.ask("/go").unwrap_err(), "could not be interrupted");
}
