"""Routes of games."""

from fastapi import APIRouter

routers: list[APIRouter] = []
