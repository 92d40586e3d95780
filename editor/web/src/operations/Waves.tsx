import type { Step } from "../api/operation";
import { Lines } from "./Lines";

/** The turns of a rolling update, as a timeline. */
export function Waves({ steps, quorum }: { steps: Step[]; quorum?: string }) {
  const waves = [
    ...Map.groupBy(
      steps.filter((step) => step.wave),
      (step) => step.wave,
    ),
  ];
  return (
    <>
      {waves.length > 0 && (
        <ol className="waves" aria-label="Waves">
          {waves.map(([wave, steps]) => (
            <li key={wave}>
              <h4>Wave {wave}</h4>
              <Lines icon="mdi:restart" lines={steps.map((step) => step.text.replace(/^wave \d+: /, ""))} />
            </li>
          ))}
        </ol>
      )}
      {quorum && <Lines icon="mdi:scale-balance" lines={[`Quorum: ${quorum}`]} />}
    </>
  );
}
