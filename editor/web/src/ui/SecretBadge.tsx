import { Icon } from "./Icon";

/** What the server sends in place of a secret. */
export const masked = "[secret]";

export const SecretBadge = () => (
  <span className="badge neutral">
    <Icon id="mdi:lock-outline" />
    secret
  </span>
);
