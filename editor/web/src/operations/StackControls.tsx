import { useCamera } from "../canvas/useCamera";
import { CommandButton } from "../shell/CommandButton";
import { type CommandId, commands, runCommand } from "../shell/commands";
import { isRunning, useOperation } from "../state/operation";
import { chooseStack, loadStacks, useStacks } from "../state/stacks";
import { Icon, Spinner } from "../ui/Icon";
import { Menu, MenuItem } from "../ui/Menu";
import { Notice } from "../ui/Notice";

export function StackControls() {
  const { names, current, error } = useStacks();
  const running = useOperation(isRunning);
  const camera = useCamera();
  const item = (id: CommandId, text: string, disabled: boolean) => (
    <MenuItem icon={commands[id].icon} disabled={disabled} onClick={() => runCommand(id, camera)}>
      {text}
    </MenuItem>
  );
  const trigger = (
    <>
      {names ? <Icon id={error ? "mdi:alert-outline" : "mdi:layers-outline"} /> : <Spinner />}
      <span className="clip stack-name">{current ?? (names ? "No stack" : "Stacks")}</span>
      <Icon id="mdi:chevron-down" />
    </>
  );
  return (
    <>
      <Menu label="Stack" className="button" trigger={trigger}>
        {error && <Notice tone="error">{error}</Notice>}
        {names?.map((name) => (
          <MenuItem
            key={name}
            icon={name === current ? "mdi:radiobox-marked" : "mdi:radiobox-blank"}
            onClick={() => chooseStack(name)}
          >
            {name}
          </MenuItem>
        ))}
        {error ? (
          <MenuItem icon="mdi:refresh" onClick={() => void loadStacks()}>
            Try again
          </MenuItem>
        ) : (
          item("newStack", "New stack…", false)
        )}
        <hr />
        {item("refresh", "Refresh", running || !current)}
        {item("destroy", "Destroy…", running || !current)}
      </Menu>
      <CommandButton id="preview" disabled={running || !names}>
        Preview
      </CommandButton>
      <CommandButton id="deploy" tone="primary" disabled={running || !names}>
        Deploy
      </CommandButton>
    </>
  );
}
