"""Routes of shop."""

from fastapi import APIRouter

routers: list[APIRouter] = []
