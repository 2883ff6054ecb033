import { html, render } from 'lit-html';
import { get, messageOf, needsSignIn, post } from '../api.js';
import { reload } from '../place.js';
import { command, field, notice, onSubmit } from '../ui/parts.js';

/** @param {string} [failure] */
export function signInPage(failure) {
  return html`
    <main class="sign-in">
      <form class="card" @submit=${onSubmit(({ token }) => signIn(token))}>
        <h1 class="brand"><img src="console/icon.svg" alt="" />Sign in to Lockstep</h1>
        ${field(
          'Token',
          html`<input name="token" type="password" autocomplete="off" required />`,
          html`One from ${command('token create')}, or a JWT from your OpenID Connect provider.`,
        )}
        ${failure && notice('bad', failure)}
        <button class="primary">Sign in</button>
      </form>
    </main>
  `;
}

/** @param {string} token */
async function signIn(token) {
  try {
    await post('sign-in', { token });
    await get('viewer', {}).catch((failure) => {
      throw needsSignIn(failure) ? new Error('The browser did not keep the cookie, which needs HTTPS.') : failure;
    });
    reload();
  } catch (failure) {
    render(signInPage(messageOf(failure)), document.body);
  }
}
