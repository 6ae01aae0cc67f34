// AskUserQuestion: the model puts choices to the person, and its call lasts until they answer.
import type { Elicitation, ElicitationAnswer, SourceContext, SourceTool } from "../catalog/tool.ts";
import { newCellId } from "../cells/ids.ts";
import type { ChatEvent, Question } from "./types.ts";

const NOBODY = "Nobody can answer in this run. Go on with your best judgement, and say what you have assumed.";
const MESSAGE_INSTEAD = "The user has not chosen, and has sent a message instead.";

const OPTION = {
  type: "object",
  properties: { label: { type: "string", minLength: 1 }, description: { type: "string" } },
  required: ["label"],
};
const QUESTION = {
  type: "object",
  properties: {
    question: { type: "string", minLength: 1 },
    header: { type: "string", description: "A word or two." },
    options: { type: "array", items: OPTION, minItems: 2, maxItems: 8 },
    multiSelect: { type: "boolean" },
  },
  required: ["question", "options"],
};

/** `questionsOf` gives nothing where nobody can be asked. */
export function askUserQuestion(questionsOf: (conversationId: string) => Questions | undefined): SourceTool {
  return {
    name: "AskUserQuestion",
    description:
      "Asks the user to choose, when a decision is theirs and you cannot go on without it. They can always answer in their own words, so offer no such option.",
    inputSchema: {
      type: "object",
      properties: { questions: { type: "array", items: QUESTION, minItems: 1, maxItems: 4 } },
      required: ["questions"],
    },
    exposure: "model-only",
    readOnly: true,
    execute: (args, context) =>
      questionsOf(context.conversationId)?.ask((args as { questions: Question[] }).questions, context) ?? NOBODY,
  };
}

type FormRequest = Pick<SourceContext, "user" | "signal"> & { tool: string; question: Elicitation };

interface Open {
  questions: Question[];
  user: string | undefined;
  close(answer: string): void;
}

/** The open questions of one conversation. */
export class Questions {
  readonly #open = new Map<string, Open>();
  readonly #forms = new Map<string, (answer: ElicitationAnswer) => void>();

  constructor(private readonly emit: (event: ChatEvent) => void) {}

  ask(questions: Question[], { user, signal }: Pick<SourceContext, "user" | "signal">): Promise<string> {
    const questionId = newCellId();
    return new Promise((resolve) => {
      const close = (answer: string): void => {
        if (!this.#open.delete(questionId)) return;
        this.emit({ type: "question_closed", questionId, user });
        resolve(answer);
      };
      this.#open.set(questionId, { questions, user, close });
      signal.addEventListener("abort", () => close(""));
      this.emit({ type: "question", questionId, questions, user });
    });
  }

  answer(questionId: string, answers: readonly (readonly string[])[]): boolean {
    const open = this.#open.get(questionId);
    const lines = open?.questions.map(
      ({ question }, at) => `${question}\nAnswer: ${answers[at]?.join("; ") || "(none)"}`,
    );
    open?.close((lines ?? []).join("\n\n"));
    return open !== undefined;
  }

  /** A message does not settle a server's form: the script that it holds up runs on. */
  elicit({ tool, question, user, signal }: FormRequest): Promise<ElicitationAnswer> {
    const questionId = newCellId();
    return new Promise((resolve) => {
      if (signal.aborted) return resolve({ action: "cancel" });
      this.#forms.set(questionId, (answer) => {
        this.#forms.delete(questionId);
        this.emit({ type: "question_closed", questionId, user });
        resolve(answer);
      });
      signal.addEventListener("abort", () => this.fillIn(questionId, { action: "cancel" }));
      this.emit({ type: "form", questionId, tool, form: question, user });
    });
  }

  fillIn(questionId: string, answer: ElicitationAnswer): boolean {
    const close = this.#forms.get(questionId);
    close?.(answer);
    return close !== undefined;
  }

  /** That user has spoken, which settles what they were asked. */
  dismiss(user: string | undefined): void {
    for (const open of this.#open.values()) if (open.user === user) open.close(MESSAGE_INSTEAD);
  }
}
