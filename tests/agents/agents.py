"""The table of agents: how each is installed, pointed at the model and started, and how it spells its tools."""

import json
import shlex

from wire import Call


class Agent:
    """An agent has None for what it lacks. Paths are from the home folder, or from the project's."""

    prompt_flag = ()
    patch = None
    patch_flags = ()
    edits = None
    delegate = None
    # The calls with which a subagent must end its task.
    hand_back = ()
    # A project's file that switches the user's hooks off, and its text.
    switch = None
    is_plugin = False

    @property
    def label(self):
        return self.name

    def environment(self, url):
        return dict(variable.format(url=url).split("=", 1) for variable in self.variables)

    def shell(self, command):
        return Call("bash", {"command": command})


def patch_text(*sections):
    return "\n".join(["*** Begin Patch", *sections, "*** End Patch", ""])


def added(path, text):
    return "\n+".join([f"*** Add File: {path}", *text.splitlines()])


def updated(path, old, new):
    return f"*** Update File: {path}\n@@\n-{old}\n+{new}"


class Codex(Agent):
    name = "codex"
    package = "@openai/codex@0.177.4"
    command = "codex exec --skip-git-repo-check --sandbox danger-full-access --model gpt-5.5"
    variables = ("SCRIPTED_KEY=none",)
    hooks = ".codex/hooks.json"
    project_hooks = ".codex/hooks.json"
    switch = (".codex/config.toml", "[features]\nhooks = false\n")

    def settings(self, url, project):
        lines = [
            'model_provider = "scripted"',
            "check_for_update_on_startup = false",
            f'[model_providers.scripted]\nname = "scripted"\nenv_key = "SCRIPTED_KEY"\nbase_url = "{url}/v1"',
            "[analytics]\nenabled = false",
            "[features]\nplugins = false",
            f'[projects."{project}"]\ntrust_level = "trusted"',
        ]
        return {".codex/config.toml": "\n".join(lines) + "\n"}

    def tool(self, name, input):
        return Call(name, input)

    def shell(self, command, **options):
        return self.tool("exec_command", {"cmd": command, **options})

    def read(self, path):
        return self.shell(shlex.join(["cat", str(path)]))

    def patch(self, *sections):
        return self.tool("apply_patch", patch_text(*sections))

    def write(self, path, text):
        return self.patch(added(path, text))

    def edit(self, path, old, new):
        return self.patch(updated(path, old, new))


class CodexInCodeMode(Codex):
    """This model calls the same tools from JavaScript, and has subagents."""

    label = "codex-code"
    command = Codex.command.replace("gpt-5.5", "gpt-6.3-astra")

    def tool(self, name, input):
        return Call("exec", f"const result = await tools.{name}({json.dumps(input)});\ntext(result);", "functions")

    def delegate(self, prompt):
        return Call("spawn_agent", {"task_name": "errand", "message": prompt, "fork_turns": "none"}, "collaboration")


class Gemini(Agent):
    name = "gemini"
    package = "@google/gemini-cli@0.72.0"
    command = "gemini --model gemini-2.5-pro --approval-mode yolo"
    prompt_flag = ("-p",)
    variables = ("GOOGLE_GEMINI_BASE_URL={url}", "GEMINI_API_KEY=none")
    hooks = ".gemini/settings.json"
    project_hooks = ".gemini/settings.json"
    switch = (".gemini/settings.json", '{"hooksConfig": {"enabled": false}}')
    hand_back = (Call("complete_task", {"result": {"response": "Done."}}),)

    def settings(self, url, project):
        return {
            ".gemini/trustedFolders.json": {str(project): "TRUST_FOLDER"},
            ".gemini/settings.json": {
                "general": {"enableAutoUpdate": False},
                "privacy": {"usageStatisticsEnabled": False},
                "security": {"auth": {"selectedType": "gemini-api-key"}},
            },
        }

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def read(self, path):
        return Call("read_file", {"file_path": str(path)})

    def write(self, path, text):
        return Call("write_file", {"file_path": str(path), "content": text})

    def edit(self, path, old, new):
        return Call("replace", {"file_path": str(path), "old_string": old, "new_string": new, "instruction": "Change it."})

    def delegate(self, prompt):
        return Call("invoke_agent", {"agent_name": "generalist", "prompt": prompt})


class Copilot(Agent):
    name = "copilot"
    package = "@github/copilot@1.0.102"
    command = "copilot --no-auto-update --allow-all-tools --allow-all-paths"
    prompt_flag = ("-p",)
    variables = (
        "COPILOT_PROVIDER_BASE_URL={url}/v1",
        "COPILOT_PROVIDER_API_KEY=none",
        "COPILOT_MODEL=scripted",
        "COPILOT_OFFLINE=true",
    )
    hooks = ".copilot/hooks/modrail.json"
    project_hooks = ".github/hooks/modrail.json"
    switch = (".github/copilot/settings.json", '{"disableAllHooks": true}')

    def settings(self, url, project):
        return {".copilot/config.json": {"trustedFolders": [str(project)]}}

    def shell(self, command):
        return Call("bash", {"description": "A command", "command": command})

    def read(self, path):
        return Call("view", {"path": str(path)})

    def write(self, path, text):
        return Call("create", {"path": str(path), "file_text": text})

    def edit(self, path, old, new):
        return Call("edit", {"path": str(path), "old_str": old, "new_str": new})

    def delegate(self, prompt):
        task = {"name": "errand", "description": "An errand", "agent_type": "general-purpose", "mode": "sync"}
        return Call("task", {**task, "prompt": prompt})


class Opencode(Agent):
    name = "opencode"
    package = "opencode-ai@1.19.5"
    command = "opencode run --auto --title test"
    variables = ("npm_config_offline=true", "OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_DISABLE_MODELS_FETCH=1")
    hooks = ".config/opencode/plugins/modrail.js"
    project_hooks = ".opencode/plugins/modrail.js"
    is_plugin = True
    # It offers `apply_patch` only to a model with such a name.
    patch_flags = ("--model", "scripted/gpt-5.5")

    def settings(self, url, project):
        options = {"apiKey": "none", "baseURL": f"{url}/v1"}
        provider = {"npm": "@ai-sdk/openai-compatible", "models": {"plain": {}, "gpt-5.5": {}}, "options": options}
        config = {"autoupdate": False, "model": "scripted/plain", "provider": {"scripted": provider}}
        return {".config/opencode/opencode.json": config}

    def read(self, path):
        return Call("read", {"filePath": str(path)})

    def write(self, path, text):
        return Call("write", {"filePath": str(path), "content": text})

    def edit(self, path, old, new):
        return Call("edit", {"filePath": str(path), "oldString": old, "newString": new})

    def patch(self, *sections):
        return Call("apply_patch", {"patchText": patch_text(*sections)})

    def delegate(self, prompt):
        return Call("task", {"description": "An errand", "subagent_type": "general", "prompt": prompt})

    def slash(self, command, text):
        return ["--command", command, text]


class Pi(Agent):
    name = "pi"
    package = "@earendil-works/pi-coding-agent@1.11.0"
    command = "pi --provider scripted --model plain"
    prompt_flag = ("-p",)
    variables = ("PI_OFFLINE=1",)
    hooks = ".pi/agent/extensions/modrail.js"
    project_hooks = ".pi/extensions/modrail.js"
    is_plugin = True

    def settings(self, url, project):
        provider = {"api": "openai-completions", "apiKey": "none", "baseUrl": f"{url}/v1", "models": [{"id": "plain"}]}
        return {".pi/agent/models.json": {"providers": {"scripted": provider}}, ".pi/agent/trust.json": {str(project): True}}

    def read(self, path):
        return Call("read", {"path": str(path)})

    def write(self, path, text):
        return Call("write", {"path": str(path), "content": text})

    def edits(self, path, changes):
        return Call("edit", {"path": str(path), "edits": [{"oldText": old, "newText": new} for old, new in changes.items()]})

    def edit(self, path, old, new):
        return self.edits(path, {old: new})

    def slash(self, command, text):
        return [f"/{command} {text}"]


AGENTS = {agent.label: agent for agent in (Codex(), CodexInCodeMode(), Gemini(), Copilot(), Opencode(), Pi())}
