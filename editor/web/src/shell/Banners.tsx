import { useDraft } from "../state/draft";
import { discardDraft, mergeIncoming } from "../state/files";
import { useSession } from "../state/session";
import { attempt } from "../state/ui";
import { Button } from "../ui/Button";
import { Notice } from "../ui/Notice";

export function Banners() {
  const { trouble } = useSession();
  const { path, incoming } = useDraft();
  const actions = (
    <>
      <Button onClick={() => attempt(discardDraft())}>Discard my edits</Button>
      <Button tone="primary" icon="mdi:source-merge" onClick={() => attempt(mergeIncoming())}>
        Merge both
      </Button>
    </>
  );
  return (
    <div className="banner">
      {trouble && <Notice tone="error">{trouble}</Notice>}
      {incoming && (
        <Notice tone="warning" actions={actions}>
          {path} has changed on disk, and you have unsaved edits. Nothing has been overwritten.
        </Notice>
      )}
    </div>
  );
}
