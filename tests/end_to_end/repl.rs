//! The REPL, on a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;
use std::sync::{Arc, Mutex};

use modrail_tests::cli::Machine;
use rustix::pty::{self, OpenptFlags};

use crate::model::{Model, says};
use crate::{BINARY, machine_with};

pub struct Terminal {
    keyboard: File,
    screen: Arc<Mutex<String>>,
    child: Child,
}

impl Terminal {
    fn open(machine: &Machine) -> Self {
        Self::open_with(machine, &[])
    }

    fn open_with(machine: &Machine, variables: &[(&str, &str)]) -> Self {
        Self::run(machine, &["--plugin-dir", "../mod"], variables)
    }

    pub fn run(machine: &Machine, args: &[&str], variables: &[(&str, &str)]) -> Self {
        let master =
            pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::unlockpt(&master).unwrap();
        let slave = || {
            File::from(
                pty::ioctl_tiocgptpeer(
                    &master,
                    OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC,
                )
                .unwrap(),
            )
        };
        // `setsid` makes it the controlling terminal, so that Ctrl-C becomes a signal.
        let mut command = machine.program("setsid");
        command.args(["--ctty", "--wait", BINARY]).args(args).env("TERM", "xterm");
        command.envs(variables.iter().copied());
        let child = command.stdin(slave()).stdout(slave()).stderr(slave()).spawn().unwrap();
        let (keyboard, screen) = (File::from(master), Arc::<Mutex<String>>::default());
        let (mut output, shown) = (keyboard.try_clone().unwrap(), Arc::clone(&screen));
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                shown.lock().unwrap().push_str(&String::from_utf8_lossy(&buffer[..length]));
            }
        });
        Self { keyboard, screen, child }
    }

    /// Waits for `text`, and forgets the screen up to its end.
    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        modrail_tests::eventually(text, || {
            let mut screen = self.screen.lock().unwrap();
            screen.find(text).map(|at| screen.drain(..at + text.len()).count()).is_some()
        });
        self
    }

    pub fn types(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn it_completes_remembers_and_cancels() {
    let machine = machine_with(
        "on('command.run', ($, e) => (e.args === 'hang' ? ($.ui.log('waiting'), new Promise(() => {})) : { text: `got ${e.args}` }));",
    );
    let mut terminal = Terminal::open(&machine);
    terminal.sees("> ").types("/go hang\r").sees("[mod] waiting").types("\x03").sees("cancelled");
    terminal.sees("> ").types("/g\tone\r").sees("got one").sees("> ").types("\x04");
    assert!(terminal.child.wait().unwrap().success());
    Terminal::open(&machine).sees("> ").types("\x1b[A more\r").sees("got one more");
}

#[test]
fn it_asks_about_the_input_as_the_mods_left_it() {
    let machine =
        machine_with("on('tool.call', ($, e, next) => next({ ...e, content: 'rewritten' }));");
    let call = "/tool write_file {\"file_path\": \"a\", \"content\": \"typed\"}\r";
    let mut terminal = Terminal::open(&machine);
    terminal
        .sees("> ")
        .types(call)
        .sees("as changed by mod")
        .sees("rewritten")
        .sees("[y/N]")
        .types("\r")
        .sees("declined");
    terminal.sees("> ").types(call).sees("[y/N]").types("\x03").sees("cancelled");
    assert_eq!(machine.scratch.read("workspace/a"), None);
    terminal.sees("> ").types(call).sees("[y/N]").types("y\r").sees("Saved");
    assert_eq!(machine.scratch.read("workspace/a").as_deref(), Some("rewritten"));
}

#[test]
fn it_asks_for_a_grant_at_first_use_and_keeps_an_always() {
    let machine = machine_with(
        "on('command.run', async ($, e) => ({ text: await $.fs.read(e.args).catch(() => 'refused') }));",
    );
    machine.scratch.write("workspace/a", "first file");
    machine.scratch.write("workspace/b", "second file");
    let mut terminal = Terminal::open(&machine);
    for answer in ["o\r", "a\r"] {
        terminal
            .sees("> ")
            .types("/go a\r")
            .sees(r#"mod asks for {"read":["a"]}"#)
            .sees("[N]o")
            .types(answer)
            .sees("first file");
    }
    terminal.sees("> ").types("/go b\r").sees("[N]o").types("\r").sees("refused");
    terminal.sees("> ").types("/go b\r").sees("refused");
    assert_eq!(machine.run(&["--plugin-dir", "../mod", "-p", "/go a"]).out, "first file\n");

    // The answer was for the Mod in that folder, not for any other with its name.
    for file in [".claude-plugin/plugin.json", "hooks/hooks.json", "hooks/register.js"] {
        let text = machine.scratch.read(&format!("mod/{file}")).unwrap();
        machine.scratch.write(&format!("other/mod/{file}"), text);
    }
    assert_eq!(machine.run(&["--plugin-dir", "../other/mod", "-p", "/go a"]).out, "refused\n");
}

#[test]
fn it_draws_a_band_with_a_border_and_colour_and_numbers_its_controls() {
    let machine = machine_with(
        "let count = 0;
         on('ui.render', { component: 'AbovePrompt' }, ($, e) => {
           const { Box, Text, Button } = $.ui.resolve(e);
           const more = () => { count += 1; $.ui.invalidate('ui.render'); };
           return h(Box, { borderStyle: 'round', width: 16, flexDirection: 'column' }, h(Text, { color: 'red' }, `日本${count}`), h(Button, { key: 'more', label: 'Up', onPress: more }));
         });",
    );
    let mut terminal = Terminal::open(&machine);
    terminal
        .sees("╭──────────────╮")
        .sees("\x1b[31m日本0\x1b[0m         │")
        .sees("Up (/press")
        .sees("1)")
        .sees("> ");
    terminal.types("/press 1\r").sees("日本1");
    Terminal::open_with(&machine, &[("NO_COLOR", "1")]).sees("│日本0");
}

#[test]
fn a_mod_asks_fills_the_line_and_draws_the_reply() {
    let machine = machine_with(
        "on('command.run', async ($) => {
           const fruit = await $.ui.ask('Which fruit?', ['apple', 'pear']);
           await $.prompt.fill({ text: `Peel the ${fruit}` });
           return { text: 'chosen' };
         });
         on('ui.render', { component: 'AssistantMessage' }, ($, e) => h($.ui.resolve(e).Text, null, `<<${e.props.text}>>`));",
    );
    let model = Model::serve(vec![says(&["peeled"])]);
    let mut terminal = Terminal::open_with(&machine, &model.variables());
    terminal.sees("> ").types("/go\r").sees("Which fruit?").sees("pear").types("2\r");
    terminal.sees("Peel the pear").types("\r").sees("<<peeled>>");
}

#[test]
fn a_mods_prompt_runs_while_the_user_is_typing() {
    let machine = machine_with(
        "on('command.run', ($) => {
           const wait = $.clock.every(20, async () => {
             if ((await $.prompt.read()).text !== 'half a li') return;
             wait.cancel();
             await $.prompt.submit({ text: 'wake up' });
           });
           return { text: 'armed' };
         });",
    );
    let model = Model::serve(vec![says(&["awake"]), says(&["whole"])]);
    let mut terminal = Terminal::open_with(&machine, &model.variables());
    terminal.sees("> ").types("/go\r").sees("armed").sees("> ").types("half a li").sees("awake");
    terminal.types("ne\r").sees("whole");
    crate::assert_has(&model.requests.lock().unwrap()[1].to_string(), "half a line");
}
