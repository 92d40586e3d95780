import type { ComponentProps } from "react";
import { useCamera } from "../canvas/useCamera";
import { Button, IconButton } from "../ui/Button";
import { type CommandId, commands, runCommand, shortcutOf } from "./commands";

/** A button for a command. With no children it shows only the command's icon. */
export function CommandButton({ id, ...rest }: { id: CommandId } & Omit<ComponentProps<typeof Button>, "id">) {
  const camera = useCamera();
  const { title, icon } = commands[id];
  const shortcut = shortcutOf(id);
  const props = { icon, title: shortcut ? `${title} (${shortcut})` : title, onClick: () => runCommand(id, camera), ...rest };
  return rest.children ? <Button {...props} /> : <IconButton {...props} icon={icon} label={title} />;
}
