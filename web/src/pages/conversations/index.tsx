import type { ReactNode } from "react";
import { useRoute } from "wouter";
import { ConversationList } from "./list.tsx";
import { NewConversation } from "./new.tsx";
import { ConversationView } from "./view.tsx";
import "./conversations.css";

/** A narrow screen shows the list or a conversation, and a wide one both. */
export default function Conversations(): ReactNode {
  const id = useRoute<{ id: string }>("/conversations/:id")[1]?.id;
  return (
    <div className={`chats ${id === undefined ? "chats-listing" : ""}`}>
      <ConversationList current={id} />
      {id === undefined || id === "new" ? <NewConversation /> : <ConversationView key={id} id={id} />}
    </div>
  );
}
